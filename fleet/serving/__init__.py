"""`fleet serve`: starting vLLM as fleet needs it, in a process of its own.

machine.py      Finds vLLM, the GPUs and the memory.
catalog.py      Picks a model. `placement.py` picks its GPUs, and `offloading.py` its CPU memory.
command.py      Builds the command line, around the user's `flags.py`.
templates.py    The chat templates that vLLM does not ship.
process.py      Runs it. `error_log.py` finds why it died.
"""
