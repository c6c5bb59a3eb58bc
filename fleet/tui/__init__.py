"""The terminal board, built on Textual.

app.py         Follows the board, and has the keys that work everywhere.
base_app.py    What screens and widgets use of the app.
screens/       One file for each screen. `live.py` and `card_actions.py` have what they share.
widgets/       The columns, the diff, the logs and the header. Lists build on `rows.py`.
operations.py  Binds actions to their keys, runs them, and shows their results.
dialogs.py     Questions and reports. `planning.py` has those of the planner.
palette.py     The help and the command palette.
styles.py      Colours and literal text. `labels.py` marks a card's base and flags.
lanes.py       Draws the graph. `syntax.py` colours a diff, and `notes.py` draws its findings.
"""
