"""Delivers landed cards: to their base with `fleet deliver`, or to a remote with `fleet pr`.

`selection.py` decides which cards may go. `to_base.py` and `pull_request.py` send them.
"""
