"""Measures models without touching the board: the parts of `fleet replay` and `fleet eval`."""
