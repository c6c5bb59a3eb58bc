"""Hand a backlog to a fleet of coding agents, and come back to a verified branch.

cli/, tui/, web/, board_mcp.py   The faces. They act through `api/`, and show `views/`.
delivery/    Takes landed cards to the base, or to pull requests.
runner/      Starts cards, and recovers from a crash.
merge/       Lands cards on the stack, and takes them back.
attempt/     One try at one card. `gates/` judges its work, by its `test_results/`.
agents/      The models and tools of a run. `briefing/` has what agents are told.
workspaces/  The worktrees that they work in.
serving/     Starts vLLM.
monitoring/  Sends notifications and traces.
"""
