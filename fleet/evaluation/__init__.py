"""Measures models without touching the board.

trials.py      Runs agents on a temporary board, for both commands.
replaying.py   `fleet replay`.
evaluating.py  `fleet eval`. It keeps its results in `saved.py`, until `installed.py` sees a change.
finding.py     Picks the commits that make `tasks.py`. `leaks.py` rules out exposed answers.
solving.py     Has an agent try a task, in a repository from `scratch.py`.
judge.py       Runs the tests of `suite.py` on its work, and `passes.py` reads the result.
"""
