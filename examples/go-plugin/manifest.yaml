id: digest
api_version: 1
version: 0.1.0
display_name: Digest
description: Summarises notes.
runtime:
  type: binary
  executables:
    linux-amd64: digest
    linux-arm64: digest
    darwin-amd64: digest
    darwin-arm64: digest
capabilities:
  agent_invoke: true
webhooks:
  - { key: summarize, method: POST, access: public }
config_schema:
  type: object
  required: [token]
  properties:
    token:
      type: string
      secret: true
      title: Token
      description: What callers must send in the X-Token header.
    agent_profile:
      type: string
      format: agent-profile
      title: Agent profile
      description: The profile that writes summaries. Leave it empty for the default.
