id: go-peer
api_version: 1
version: 0.1.0
display_name: Go peer
description: Probes its host and reports what it saw.

runtime:
  type: binary
  executables:
    linux-amd64: plugin
    linux-arm64: plugin
    darwin-amd64: plugin
    darwin-arm64: plugin

capabilities:
  agent_invoke: true
  api_read: [agent_profiles]
  events: [task.created]

webhooks:
  - { key: invoke, method: POST, access: public }
  - { key: summarize, method: POST, access: public }
  - { key: config, method: POST, access: public }
  - { key: profiles, method: POST, access: public }
  - { key: unknown-rpc, method: POST, access: public }
  - { key: inspect, method: POST, access: public }
  # Only an authenticated webhook may take more than 4 MiB.
  - { key: inspect-large, method: POST, access: authenticated, max_body_bytes: 16777216 }
  - { key: reply, method: POST, access: public }
  - { key: flood, method: POST, access: public }
  - { key: crash, method: POST, access: public }

actions:
  - { key: invoke, scope: workspace, max_body_bytes: 65536 }

config_schema:
  type: object
  properties:
    agent_profile:
      type: string
      format: agent-profile
      title: Agent profile
      description: The profile that writes summaries. Empty means the host's default.
    utility_agent:
      type: string
      format: utility-agent
      title: Utility agent
      description: A selector of the old kind, which must have no effect.
    fault:
      type: string
      enum: [none, old-rpc, retry-old-rpc, ignore-preference]
      title: Fault
      description: A mistake for the summarize webhook to make.
    api_token:
      type: string
      secret: true
      title: API token
      description: Unused, but a host must mask it.
