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
reports/     Turns cards and events into text and figures.
config/      Reads fleet.toml.
git/         Fleet's use of git. `project.py` says where a repository's files are kept.

demo/, doctor/ and evaluation/ are `fleet demo`, `doctor` and `eval`. `user_worktree.py` is the
worktree of `fleet open`. `live_output.py` keeps replies that are still streaming, and
`accepted_tools.py` what MCP tools said before. The utilities are `exit_codes.py`, `folders.py`,
`formatting.py`, `notices.py`, `os_errors.py` and `text_files.py`.
"""
