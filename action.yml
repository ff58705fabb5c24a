name: utility-host audit
description: Audit a host or a plugin against Kandev's contract for utility completions

inputs:
  driver:
    description: Audit the host that this shell command drives
  kandev:
    description: Audit a throwaway Kandev, started from the folder that holds its binaries
  plugin:
    description: Audit the plugin in this folder or package
  scenario:
    description: The plugin's scenario file
  baseline:
    description: Accept the findings that this file lists
  arguments:
    description: More arguments for the audit, one on each line, with no shell quoting
  executable:
    description: Use this utility-host, and download none

outputs:
  reports:
    description: The folder with audit.html, audit.json, audit.md and audit.xml (JUnit)
    value: ${{ steps.audit.outputs.reports }}

runs:
  using: composite
  steps:
    - id: audit
      shell: bash
      run: '"$GITHUB_ACTION_PATH/.ci/action"'
      env:
        ACTION_REPOSITORY: ${{ github.action_repository }}
        INPUT_DRIVER: ${{ inputs.driver }}
        INPUT_KANDEV: ${{ inputs.kandev }}
        INPUT_PLUGIN: ${{ inputs.plugin }}
        INPUT_SCENARIO: ${{ inputs.scenario }}
        INPUT_BASELINE: ${{ inputs.baseline }}
        INPUT_ARGUMENTS: ${{ inputs.arguments }}
        INPUT_EXECUTABLE: ${{ inputs.executable }}
