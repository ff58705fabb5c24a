trigger:
  webhook: enhance
  body: { content: the login page forgets my name }
completions: Remember the name
expect:
  prompts: [{ equals: "Tidy up this note:\nthe login page forgets my name" }]
  reply: { status: 200, equals: Remember the name }
