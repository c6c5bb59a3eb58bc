name: fleet
description: Work on a plan or on labelled issues with coding agents, and open pull requests.

inputs:
  plan:
    description: A plan file in the repository.
  label:
    description: Open issues with this label become cards. By default it is forge.label in fleet.toml.
  each:
    description: Open one pull request for each card of the plan, and act on its reviews.
    default: "false"
  minutes:
    description: Stop the agents after this long, so that there is time left to push their work.
    default: "150"
  strict:
    description: Also fail if cards wait for a person, or if the run stopped short.
    default: "false"
  token:
    description: The token for pushes, pull requests and issues. No card gets it.
    default: ${{ github.token }}
  artifact:
    description: The name of the artifact with the reports and unpushed work. Leave it empty for none.
    default: fleet

outputs:
  exit-code:
    description: The exit code of the run.
    value: ${{ steps.publish.outputs.exit-code }}
  done:
    description: How many cards are done, those of earlier jobs included.
    value: ${{ steps.publish.outputs.done }}
  failed:
    description: How many cards have failed.
    value: ${{ steps.publish.outputs.failed }}
  left:
    description: How many cards wait for a person or for the next job.
    value: ${{ steps.publish.outputs.left }}
  pull-requests:
    description: The addresses of the cards' open pull requests, with spaces between them.
    value: ${{ steps.publish.outputs.pull-requests }}
  reports:
    description: The folder with summary.md, junit.xml, cards.json and the patches.
    value: ${{ steps.install.outputs.job }}/reports

# No script holds an expression. Inputs arrive as variables, so no shell interprets them.
runs:
  using: composite
  steps:
    - id: python
      uses: actions/setup-python@v6
      with:
        python-version: "3.11 - 3.14"
        update-environment: false # the project's checks keep their own Python

    - id: install
      shell: bash
      env:
        PYTHON: ${{ steps.python.outputs.python-path }}
      run: |
        job=$(mktemp -d "$RUNNER_TEMP/fleet.XXXXXX")
        bash "$GITHUB_ACTION_PATH/scripts/ci-install" "$job/venv"
        echo "job=$job" >> "$GITHUB_OUTPUT"

    # Without `exec`, the signal that cancels a job would reach only the shell.
    - shell: bash
      env:
        FLEET_JOB: ${{ steps.install.outputs.job }}
        FLEET_PLAN: ${{ inputs.plan }}
        FLEET_EACH: ${{ inputs.each }}
        FLEET_MINUTES: ${{ inputs.minutes }}
        FLEET_STRICT: ${{ inputs.strict }}
        FLEET_FORGE_KIND: github
        FLEET_FORGE_URL: ${{ github.server_url }}
        FLEET_FORGE_TOKEN: ${{ inputs.token }}
        FLEET_FORGE_LABEL: ${{ inputs.label }}
      run: exec "$FLEET_JOB/venv/bin/python" -I "$GITHUB_ACTION_PATH/scripts/ci_job.py" run "$FLEET_JOB/reports"

    - id: publish
      if: always() && steps.install.outputs.job
      shell: bash
      env:
        FLEET_JOB: ${{ steps.install.outputs.job }}
        FLEET_EACH: ${{ inputs.each }}
        FLEET_STRICT: ${{ inputs.strict }}
        FLEET_FORGE_KIND: github
        FLEET_FORGE_URL: ${{ github.server_url }}
        FLEET_FORGE_TOKEN: ${{ inputs.token }}
        FLEET_FORGE_LABEL: ${{ inputs.label }}
      run: exec "$FLEET_JOB/venv/bin/python" -I "$GITHUB_ACTION_PATH/scripts/ci_job.py" publish "$FLEET_JOB/reports"

    - if: always() && steps.install.outputs.job && inputs.artifact
      uses: actions/upload-artifact@v4
      with:
        name: ${{ inputs.artifact }}
        path: ${{ steps.install.outputs.job }}/reports
