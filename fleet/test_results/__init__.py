"""Gets an outcome for each test from a check, with no change to its command.

cases.py      A test's outcome, and a check's result.
running.py    Runs a check so that its frameworks report, and reads what they left.
frameworks/   One file for each framework. `hooks/` has what some of them are made to load.
pipes.py      Keeps `| tail` from hiding a failure.
files.py      Tells tests, and their settings, by their names.
"""
