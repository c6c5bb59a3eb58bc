"""The run loop: it recovers from the last run, dispatches cards, and keeps the merge queue moving.

run.py             One run, over the cards of `scope.py`. Start here.
dispatch.py        Starts attempts and merge batches. `admission.py` says whether one fits.
landing_parts.py   Builds the workspaces, the checks, the stacks and the merge queue.
agent_parts.py     Builds the models, the tools and the prompts.
lock.py            Lets one process move branches. Its holder first runs `recovery.py`.
live_run.py        Lets other processes see a run, and stop it.
recurring.py       Adds recurring cards.
notify_command.py  Runs `notify.command`.
open_files.py      Raises the limit on open files.
"""
