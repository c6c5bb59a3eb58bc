"""Describes the board once, for the command line, the terminal board, the page and MCP.

Nothing here does I/O. A user interface only draws these descriptions in its own way.

card.py          A card as people see it, and its JSON.
groups.py        A group as one row, and its JSON.
stages.py        The mark, the tone and the column of each stage.
holds.py         Why a group or another repository holds a card back, in words.
fields.py        The fields of a card: their labels, and their values as text.
actions.py       The key, the label and the question of each action.
inbox.py         All that waits for a person, by section.
review_queue.py  Which cards await a review, and in what order?
reading/         A card's diff, arranged for a review.
waits.py         Why does a card wait, and what is the root of that?
graph.py         The nodes and edges of the graph. `layout.py` places them.
run_ending.py    How a run ended, in words.
transcript.py    A card's events, as the entries of a conversation.
event_text.py    One event or tool call, in words.

To add a field, put it in `board.cards.Spec`, `board.plans.model` and `fields.py`, and in the
signatures in `fleet.cli.add` and `fleet.board_mcp`.

To add an action, give it a rule in `board.actions`, a method of `fleet.api.Fleet`, a row in
`actions.py` and a case in `fleet.api.performing`. Every user interface then offers it.
"""

from fleet.views.card import CardView, views

__all__ = ["CardView", "views"]
