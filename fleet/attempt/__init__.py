"""One attempt at one card: its agent, its checks, its review and its rework."""
