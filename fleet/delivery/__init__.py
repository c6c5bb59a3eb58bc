"""Delivers landed cards: to their base with `fleet deliver`, or to a forge with `fleet pr`.

preparing.py    Puts the stacks on their bases' tips, and lands the cards that wait.
selection.py    Builds and checks a commit of the cards that may go. `result.py` reports them.
to_base.py      `fleet deliver`, which moves the base with `fast_forward.py`.
checkout.py     Changes the user's files, all or none, by the renames of `swap.py`.
pull_requests/  `fleet pr` and `fleet sync`. `forges/` speaks to the forges for them.
unfinished.py   `fleet pr --unfinished`.
"""
