# The tests run this action's script against a stand-in for GitHub. GitHub itself has never run it.
name: greenrail
description: Turns each open issue that has a label into a verified draft pull request

inputs:
  label:
    description: The label that asks for a run. It is taken off when the run starts.
    default: greenrail
  max-cost:
    description: The cap for all the runs of one job together, in dollars
    default: "10"
  agent:
    description: Use only this agent, such as codex or claude
    default: ""
  model:
    description: Use only this model
    default: ""
  token:
    description: May write contents, issues and pull requests. Pull requests of the job's own token start no workflow.
    default: ${{ github.token }}

runs:
  using: composite
  steps:
    - name: Install greenrail, unless it is on PATH
      shell: bash
      run: |
        command -v greenrail && exit
        rustup toolchain install 1.95 --profile minimal
        cargo +1.95 install --locked --path "$GITHUB_ACTION_PATH/../../crates/greenrail"
    # Without user namespaces the network cannot be limited, and a run from an issue would wait for a person.
    - name: Allow the sandbox
      if: runner.environment == 'github-hosted' && runner.os == 'Linux'
      shell: bash
      run: sudo sysctl kernel.apparmor_restrict_unprivileged_userns=0
    - name: Run and publish
      shell: bash
      run: '"$GITHUB_ACTION_PATH/label-to-draft.sh"'
      env:
        GH_TOKEN: ${{ inputs.token }}
        LABEL: ${{ inputs.label }}
        MAX_COST: ${{ inputs.max-cost }}
        AGENT: ${{ inputs.agent }}
        MODEL: ${{ inputs.model }}
