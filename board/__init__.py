"""The board: cards, their dependency graph, the log of events, and the store that keeps them.

cards.py        A card. `ids.py`, `usage.py` and `schedules.py` have parts of it.
transitions.py  Every change of state. `actions.py` says which ones a person may ask for.
ordering.py     Which card starts or merges next, in the dependencies of `graph.py`.
delivery.py     Which cards may be delivered.
events/         What the log holds, with the conversations of `messages.py`.
store/          Cards and events on disk.
plans/          Files of many cards.
errors.py       The errors that users meet. The other files are utilities.
"""
