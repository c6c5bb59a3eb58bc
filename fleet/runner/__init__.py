"""The run loop: it recovers from the last run, dispatches cards, and keeps the merge queue moving.

Start with `run.py` and `dispatch.py`. `admission.py` decides whether another card may start.
"""
