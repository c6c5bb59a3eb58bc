"""The `workspace` server: one worktree's files, and commands that run in it.

server.py     The five tools. `paths.py` and `plain_files.py` keep them inside the worktree.
editing.py    `edit`. `syntax.py` says when a change has broken a file, and `placeholders.py`
              when it would put a remark in the place of code.
searching.py  `search`.
commands.py   `bash`, with `background.py` and `pipelines.py`.
"""
