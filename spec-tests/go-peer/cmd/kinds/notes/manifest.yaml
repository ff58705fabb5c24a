id: notes
api_version: 1
version: 0.1.0
display_name: notes
runtime:
  type: binary
  executables: { linux-amd64: notes, linux-arm64: notes, darwin-amd64: notes, darwin-arm64: notes }
capabilities: { agent_invoke: true }
webhooks: [{ key: enhance, method: POST, access: public }]
config_schema:
  type: object
  required: [agent_profile]
  properties:
    agent_profile: { type: string, format: agent-profile }
