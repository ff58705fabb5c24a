config:
  chat_url: http://127.0.0.1:${port}
service: chat 127.0.0.1:${port} --repeat "the login page forgets my name"
trigger:
  webhook: scan
completions: Remember the name
expect:
  prompts:
    - contains: "\nBoard: Default Workspace / Development / Backlog / In Progress / Review / Done\nName a task for: the login page forgets my name"
  tasks:
    - { title: Remember the name, description: the login page forgets my name, state: CREATED, priority: medium }
