"""Judges a card's finished work: it goes back to its agent, waits for a person, or may land.

A gate looks at a submission, and returns a `Rework` or a list of findings. One rule then turns the
findings into holds and flags, for an agent's work and a person's edits alike.

    verification.py   Lists the gates in order, and runs them. A new gate is added here.
    submission.py     What a gate is given.
    rulings.py        The rule that holds or flags the card. No I/O.
    rework.py         What an agent is told when its work goes back.

The gates, and what they use:

    conflicts.py      Are conflict markers left, or a conflict that the agent never touched?
    card_setup.py     May `setup` run on the card's manifests, and does it pass?
                      `manifest_changes.py` says what a person approves.
    lock_files.py     Makes a lock file again. `stale_files.py` finds what `setup` has to mend.
    asking_once.py    Is work left in the stash, or do two names differ only in case?
    leftovers.py      Are scratch files left? `scratch_files.py` recognises them.
    checks.py         Do the checks pass? The merge queue runs them too.
                      `turns.py` says when each runs, and `check_runs.py` runs it.
                      `flakes.py` repeats a failure, and `result_cache.py` keeps what passed.
    evidence/         What is that pass worth? `weakened_tests.py` reads what no run has listed.
    review_rules.py   Does the diff change protected paths or add a secret?
    changed_rules.py  Does it change the rules of later agents?
    reviewer.py       Does the reviewer's agent approve?
    user_edits.py     Takes a person's edits from `fleet open` into the work.
    shape.py          Reads the diff's shape, by which a group's cards are compared.
"""
