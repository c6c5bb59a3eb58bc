"""The integration branch: the merge queue that lands cards on it, and keeping it on the base.

Start with `queue.py`, which also hands a conflict back to the card's agent.
"""
