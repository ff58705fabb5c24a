id: peer
api_version: 2
version: 1.0.0
runtime:
  type: binary
  executables: { linux-amd64: peer, linux-arm64: peer, darwin-amd64: peer, darwin-arm64: peer }
capabilities:
  agent_invoke: true
  events: ["task.*"]
webhooks:
  - { key: inspect }
  - { key: inspect-public, access: public, max_body_bytes: 10 }
  - { key: inspect-large, max_body_bytes: 16777216 }
  - { key: reply }
  - { key: config }
  - { key: invoke }
  - { key: later }
  - { key: host }
actions:
  - { key: greet, scope: workspace, max_body_bytes: 10 }
config_schema:
  type: object
  properties:
    writer: { type: string, format: agent-profile, title: Writer }
    helper: { type: string, format: utility-agent, title: Helper }
    tone: { type: string, enum: [plain, warm], title: Tone }
    words: { type: integer, minimum: 1, title: Words }
    draft: { type: boolean, title: Draft }
    api_token: { type: string, secret: true, minLength: 8, title: API token }
    password: { type: string, format: password, title: Password }
