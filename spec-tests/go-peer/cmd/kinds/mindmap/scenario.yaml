other_selectors: task_profile
setup:
  - webhook: map
    body: { op: new-map, title: Bugs }
    save: { map: /id }
  - webhook: map
    body: { op: new-node, parent: "${map}", title: the login page forgets my name }
    save: { node: /id }
trigger:
  webhook: map
  body: { op: expand, parent: "${node}", profile: "${profile}" }
completions: Remember the name
expect:
  prompts: [{ equals: "Suggest branches for: the login page forgets my name" }]
  reply: { status: 200, equals: Remember the name }
