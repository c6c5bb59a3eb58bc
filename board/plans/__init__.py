"""Plan files, which add many cards at once.

`reading.py` parses and validates a plan. `matching.py` compares it with the board.
"""
