"""`fleet web`: the board in a browser.

server.py   Starts and stops the server. `guard.py` keeps out all but its owner.
routes.py   The addresses. `actions.py` carries out what the page asks for.
boards.py   Follows each repository's board. `planner.py` runs its `fleet plan`.
streams.py  Sends each page what has changed. `state.py` and `diffs.py` make the JSON.
static/     The page. It starts in `app.js`, and each file's first line says what it is for.
"""
