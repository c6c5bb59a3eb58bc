"""The `workspace` server: one worktree's files, and commands that run in it.

server.py     The five tools. `paths.py` and `plain_files.py` keep them inside the worktree.
editing.py    `edit`. `syntax.py` says when a change has broken a file, and `placeholders.py`
              when it would put a remark in the place of code.
              `indentation.py` converts the indentation that a model wrote.
searching.py  `search`, with `grep_output.py`.
commands.py   `bash`, with `background.py` and `pipelines.py`.
standalone.py The server alone, for any MCP client.
"""
