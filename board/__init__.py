"""The board: cards, their dependency graph, the log of events, and the store that keeps them."""
