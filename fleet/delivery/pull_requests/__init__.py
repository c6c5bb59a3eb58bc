"""One pull request for each card: `fleet pr --each`, `fleet sync` and the loop under `--watch`.

`sync.py` runs the steps. Each step compares the board with the forge and makes up the difference,
so one that is cut short is finished by the next sync.
"""
