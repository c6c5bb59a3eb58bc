"""Plan files, which add many cards at once.

reading.py    Parses a plan, and checks it against `model.py`.
from_*.py     The readers of checklists, CSV and YAML, with `document.py` and `yaml_traps.py`.
backlogs/     Reads other tools' formats. `omissions.py` lists what was left out.
expanding.py  Turns a card with `each` into its group.
matching.py   Compares a plan with the board. `origins.py` tells its cards from other plans'.
"""
