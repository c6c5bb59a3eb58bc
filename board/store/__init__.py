"""The board on disk: SQLite in WAL mode, shared by every fleet process of a repository.

store.py        An open board. Start here. `watching.py` wakes on its changes.
reader.py       Queries, with `card_cache.py`. `facts.py` has what is not about a card.
transaction.py  Writes. An attempt makes them through its `claim.py`.
schema.py       Tables and migrations. `rows.py` has the stored keys.
connection.py   SQLite itself. `failures.py` words its errors, and `repair.py` mends a board.
"""

from board.store.claim import Claim, Superseded
from board.store.store import Store
from board.store.transaction import Transaction

__all__ = ["Claim", "Store", "Superseded", "Transaction"]
