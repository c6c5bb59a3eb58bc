on: { schedule: [{ cron: "17 2 * * *" }], workflow_dispatch: {} }
concurrency: fleet
permissions: { contents: write, pull-requests: write, issues: write, actions: read, checks: read, statuses: read }
jobs:
  fleet:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v5
      - uses: OWNER/fleet@main
        with:
          plan: plan.yaml
          label: fleet
        env:
          FLEET_BASE_URL: ${{ vars.FLEET_BASE_URL }}
          FLEET_API_KEY: ${{ secrets.FLEET_API_KEY }}
