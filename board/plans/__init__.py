"""Plan files, which add many cards at once.

reading.py   Parses a plan, with the `from_*.py` readers, and checks it against `model.py`.
backlogs/    Reads other tools' formats. `omissions.py` lists what was left out.
matching.py  Compares a plan with the board.
"""
