id: notes
api_version: 1
version: "0.1.0"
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
  state:
  - not
  - a
  - flag
webhooks:
- key: summarize
  method: POST
  acess: public
  access: authenticated
config_schema:
  type: object
  properties:
    agent_profile:
      type: string
      format: agent-profile
      title: Agent profile
      description: The profile that writes summaries.
actions:
- key: doIt
  scope:
  - a
  access: public
  max_body_bytes: "5"
status: disabled
install_path: /home/operator/utility-host/plugins/notes/0.1.0+reinstalled
installed_at: "2027-01-02T16:35:15Z"
