id: fork
api_version: 1
version: 0.1.0
display_name: fork
runtime:
  type: binary
  executables: { linux-amd64: fork, linux-arm64: fork, darwin-amd64: fork, darwin-arm64: fork }
capabilities:
  agent_invoke: true
  state: true
  api_read: [workspaces, workflows, repositories]
  api_write: [tasks]
webhooks: [{ key: scan, method: POST, access: public }]
config_schema:
  type: object
  required: [utility_agent]
  properties:
    chat_url: { type: string }
    utility_agent: { type: string, format: utility-agent }
