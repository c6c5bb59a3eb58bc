# Save as .github/workflows/fleet.yml. Each card of plan.yaml gets a pull request, and each job deals
# with the reviews, failed checks and merges since the last. See docs/ci.md for the settings.
name: fleet

on:
  schedule:
    - cron: "17 * * * *"
  workflow_dispatch:

concurrency: fleet

permissions:
  contents: read

jobs:
  fleet:
    runs-on: ubuntu-24.04
    timeout-minutes: 300  # more than budget.minutes, so that there is time to push
    env:
      FLEET_BASE_URL: ${{ vars.FLEET_BASE_URL }}
    steps:
      # What the job's own token pushes starts no checks, so this is a personal or an app's token.
      - uses: actions/checkout@v4
        with:
          token: ${{ secrets.FLEET_FORGE_TOKEN }}

      - name: Install
        env:
          FLEET_SOURCE: ${{ vars.FLEET_SOURCE }}  # git+https://…, where your copy of fleet is
        run: |
          sudo apt-get update -qq && sudo apt-get install -y -qq bubblewrap
          sudo sysctl -w kernel.apparmor_restrict_unprivileged_userns=0
          pipx install "$FLEET_SOURCE"

      - name: Add the plan
        run: fleet add --from plan.yaml

      # Exit code 1 means that one card has a problem, which the last step reports again.
      - name: Read the forge
        env:
          GH_TOKEN: ${{ secrets.FLEET_FORGE_TOKEN }}
        run: fleet sync || test $? = 1

      # Exit code 3 means that cards wait for a person. 4 means that the next run will continue.
      - name: Run
        env:
          FLEET_API_KEY: ${{ secrets.FLEET_API_KEY }}
        run: |
          status=0
          fleet run --summary "$GITHUB_STEP_SUMMARY" || status=$?
          case $status in 3 | 4) ;; *) exit $status ;; esac

      - name: Open and update the pull requests
        if: ${{ !cancelled() }}
        env:
          GH_TOKEN: ${{ secrets.FLEET_FORGE_TOKEN }}
        run: fleet pr --each --unfinished
