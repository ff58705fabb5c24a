# utility-host audit plugin . --scenario scenario.yaml
config:
  token: k7Qw-test-only-93Xz
trigger:
  webhook: summarize
  headers: { X-Token: k7Qw-test-only-93Xz }
  body: |
    Buy oat milk before the shop closes.
    Ask Priya whether the launch moves to Thursday.
completions:
  - Milk, and a question about the launch.
expect:
  prompts:
    - contains: Buy oat milk
  reply:
    status: 200
    equals: Milk, and a question about the launch.
