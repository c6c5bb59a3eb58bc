"""Pull requests: a joint one for a whole stack, or one for each card. `Card.request` records both.

    destination.py     Pushes a branch, and opens or updates its pull request, of either kind.
    description.py     Fills in the template, and keeps what people have written.
    joint.py           Plain `fleet pr`.
    retracting.py      Takes out of either kind what a person has taken back.
    sync.py            `fleet pr --each` and `fleet sync`. `watching.py` repeats it during a run.

Each step of a sync compares the board with the forge and makes up the difference, so the next sync
finishes one that is cut short. The steps share a `session.py`:

    issues.py          Makes cards of labelled issues.
    linking.py         Finds the branch and the pull request that a card already has.
    outcomes.py        Acts on a merge or a close.
    others_commits.py  Takes in what other people have pushed.
    reviews.py         Passes comments to the agent, with `exchanges.py`, `markers.py` and
                       `visible_text.py`.
    failed_checks.py   Sends a failed check to the agent.
    publishing.py      Builds each card's branch, parents first.
"""
