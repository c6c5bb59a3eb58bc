"""External agents, such as Claude Code or Codex. Each runs as a process in a card's workspace.

command.py     An agent that is a plain command.
acp_agent.py   One that speaks the Agent Client Protocol, over `session.py`, a `turn.py` at a time.
transcript.py  Records its `steps.py` and `usage.py`, and commits its work.
mcp_bridge.py  Offers it the hub's tools.
spec.py        How to run one. `prompting.py` writes its next prompt.

`redacted_output.py` keeps secrets out of what it prints.
"""
