"""The command line. Commands import slow modules only when they run, to keep start-up fast.

app.py           The list of commands. Most have a file of their own name.
card_actions.py  The commands that act on a card. `approve.py` and `undo.py` have some of them.
many.py          What the commands that take several cards share. `groups.py` prints a group.
command.py       Gives each command its event loop, signal handling and exit code.
options.py       Options that several commands share. `arguments.py` checks their values.
output.py        All writing to the terminal.
progress.py      What `fleet run` prints. `dry_run.py`, `eval_output.py` and `import_report.py`
                 print for `run --dry-run`, `eval` and `add --from`.
"""
