trigger:
  webhook: ideas
  body: the login page forgets my name
  save: { id: /id }
follow_up:
  webhook: ideas
  method: GET
  query: id=${id}
completions: Remember the name
expect:
  prompts: [{ equals: List ideas on "the login page forgets my name" }]
  reply: { status: 200, equals: Remember the name }
