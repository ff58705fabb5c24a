id: bot
api_version: 1
version: 0.1.0
display_name: bot
runtime:
  type: binary
  executables: { linux-amd64: bot, linux-arm64: bot, darwin-amd64: bot, darwin-arm64: bot }
capabilities:
  agent_invoke: true
  state: true
  api_read: [workspaces, workflows, repositories]
  api_write: [tasks]
config_schema:
  type: object
  properties:
    chat_url: { type: string }
    agent_profile: { type: string, format: agent-profile }
