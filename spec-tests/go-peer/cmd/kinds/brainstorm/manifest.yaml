id: brainstorm
api_version: 1
version: 0.1.0
display_name: brainstorm
runtime:
  type: binary
  executables: { linux-amd64: brainstorm, linux-arm64: brainstorm, darwin-amd64: brainstorm, darwin-arm64: brainstorm }
capabilities: { agent_invoke: true }
webhooks: [{ key: ideas, method: POST, access: public }]
config_schema:
  type: object
  properties:
    agent_profile: { type: string, format: agent-profile }
