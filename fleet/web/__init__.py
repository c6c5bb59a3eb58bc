"""`fleet web`: the board in a browser. The page is in `static/`, and starts in `app.js`.

server.py     Starts and stops the server. `guard.py` keeps out all but its owner.
routes.py     The addresses. `endpoints.py` makes a `view` or an `action` of a function.
boards.py     Follows each repository's board. `streams.py` sends each page the changes to
              `shared.py`, which is what all screens share.
actions.py    The actions on a card and on a board. `many.py` has those on several cards.
advice.py     Names the button where one of fleet's messages advises a command.
rows.py       A card or a group as a row of a list.
planner.py    Runs `fleet plan` in the server.
markdown.py   The one Markdown renderer. `markdown` in `parts.js` draws its tree.

The screens are `inbox.py`, `card.py` (with `diffs.py` and `comments.py`), `forms.py`, `plan.py`,
`groups.py`, `decisions.py`, `graph.py` and `timeline.py`.

A screen, such as `card`, has its `ROUTES` in `card.py`, and is drawn by `static/card.js` and
`static/card.css`. List them in `routes.py` and `app.js`. A screen is a function from
what is known to a tree of `h`. It takes colours, type and space from `tokens.css`, and buttons,
badges, times and the like from `parts.js`. Four rules hold on every screen:

1. An action is bound to what was shown. `cardButton` in `act.js` is live only once its version
   (`versions.py`) has been on the screen for a moment, and sends it. `send` is safe to repeat
   (`receipts.py`), and shows what was done and what happens next (`results.py`).
2. The page keeps no copy of the server's state. `read` in `views.js` gives a view, and fetches it
   again when the board changes. An action sends only what the person changed.
3. Typed text belongs to `drafts.js`, which keeps it, marks it as unsaved, and asks before it
   drops it. `ask` in `dialogs.js` uses it too.
4. Figures and states come from the read models, and are never worked out in the page.
"""
