"""Finds out what a card's passing checks are worth, with no model call.

A card's diff has a test side, which does the judging, and a code side. Each is run with the base's
other side.

gate.py        Gathers the findings, grades the card, and hands a doubt to its agent once.
inquiry.py     What each question is asked with.
sides.py       Builds the crossed trees. `judges.py` tells the sides, and `parts.py` splits a file.
edits.py       Picks the lines that show what a card has done to a test.
old_tests.py   Do the base's tests pass on the card's code? `renames.py` excuses a change of names.
lost_tests.py  Does each of them still run?
new_tests.py   Does anything fail without the card's code?
mutants.py     Does a test notice each changed function? This runs once the card has finished.
criteria.py    What does the agent say of each criterion, and is that so?
suspicions.py  What only reading the diff suggests.
"""
