"""One attempt at one card: its agent, its checks, its review and its rework.

Start with `attempt.py`, which prepares the branch and records the result, and `session.py`, which
runs the agent. `rework.py` is where a failed check or a conflict is handed back.
"""
