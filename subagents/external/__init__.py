"""External agents, such as Claude Code or Codex. Each runs as a process in a card's workspace."""
