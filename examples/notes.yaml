# The manifest of examples/notes.rs. Copy it as manifest.yaml, beside the executable.
id: notes
api_version: 1
version: 0.1.0
display_name: Notes
description: Summarises notes.
runtime:
  type: binary
  executables:
    linux-amd64: notes
    linux-arm64: notes
    darwin-amd64: notes
    darwin-arm64: notes
capabilities:
  agent_invoke: true
webhooks:
  - key: summarize
    method: POST
    access: authenticated
config_schema:
  type: object
  properties:
    agent_profile:
      type: string
      format: agent-profile
      title: Agent profile
      description: The profile that writes summaries.
