# Save as .github/workflows/fleet.yml. Every night it works on plan.yaml, and an issue that gets the
# label "fleet" becomes a card. See docs/ci.md for the repository settings that it needs.
name: fleet

on:
  schedule:
    - cron: "17 2 * * *"
  issues:
    types: [labeled]
  workflow_dispatch:

concurrency: fleet

permissions:
  contents: write
  pull-requests: write
  issues: read

jobs:
  fleet:
    if: github.event_name != 'issues' || github.event.label.name == 'fleet'
    runs-on: ubuntu-24.04
    timeout-minutes: 300  # more than budget.minutes, so that there is time to push
    env:
      FLEET_BASE_URL: ${{ vars.FLEET_BASE_URL }}
    steps:
      - uses: actions/checkout@v4

      - name: Install
        env:
          FLEET_SOURCE: ${{ vars.FLEET_SOURCE }}  # git+https://…, where your copy of fleet is
        run: |
          sudo apt-get update -qq && sudo apt-get install -y -qq bubblewrap
          sudo sysctl -w kernel.apparmor_restrict_unprivileged_userns=0
          pipx install "$FLEET_SOURCE"

      - name: Add the plan
        run: fleet add --from plan.yaml

      # The issues' text is piped in as JSON, so the shell never interprets it.
      - name: Add the labelled issues
        env:
          GH_TOKEN: ${{ github.token }}
        shell: bash
        run: gh issue list --label fleet --limit 200 --json number,title,body | fleet add --from -

      # Exit code 3 means that cards wait for a person. 4 means that the next run will continue.
      - name: Run
        env:
          FLEET_API_KEY: ${{ secrets.FLEET_API_KEY }}
        run: |
          status=0
          fleet run --junit "$RUNNER_TEMP/fleet.xml" --summary "$GITHUB_STEP_SUMMARY" || status=$?
          case $status in 3 | 4) ;; *) exit $status ;; esac

      - name: Open the pull request
        if: ${{ !cancelled() }}
        env:
          GH_TOKEN: ${{ github.token }}
        run: fleet pr --unfinished

      - uses: actions/upload-artifact@v4
        if: ${{ !cancelled() }}
        with:
          name: fleet
          path: ${{ runner.temp }}/fleet.xml
