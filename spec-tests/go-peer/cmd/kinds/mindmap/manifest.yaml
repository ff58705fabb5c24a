id: mindmap
api_version: 1
version: 0.1.0
display_name: mindmap
runtime:
  type: binary
  executables: { linux-amd64: mindmap, linux-arm64: mindmap, darwin-amd64: mindmap, darwin-arm64: mindmap }
capabilities: { agent_invoke: true, api_read: [agent_profiles] }
webhooks: [{ key: map, method: POST, access: public }]
config_schema:
  type: object
  properties:
    task_profile: { type: string, format: agent-profile }
