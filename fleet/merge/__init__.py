"""The stack: a base's landed cards that are not yet delivered, in order, each one commit.

`build.py` is the one function from which every branch is made. `queue.py` puts finished cards on
the stack, and hands a conflict back to the card's agent. `withdraw.py` takes cards off it, and
`stack.py` rebuilds the branch when that has happened or the base has moved.
"""
