"""Fleet's use of git: commands, refs, merges and worktrees. Nothing here changes the checkout."""
