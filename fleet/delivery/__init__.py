"""Delivers landed cards: to their base with `fleet deliver`, or to a forge with `fleet pr`.

`selection.py` decides which cards may go together. `to_base.py` and `pull_request.py` send them.
`pull_requests/` gives each card a pull request of its own, and `forges/` speaks to the forges.
"""
