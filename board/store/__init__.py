"""The board on disk: SQLite in WAL mode, shared by every fleet process of a repository.

store.py        An open board. `reader.py` has its queries, and `transaction.py` its writes.
claim.py        The right to write to a running card.
card_cache.py   The cards in memory. `watching.py` wakes a task when the board changes.
schema.py       The tables. `rows.py` and `facts.py` say what they hold.
connection.py   Which statements run in a thread. `disk.py` flushes files, and tells a full disk.
repair.py       Repairs damaged rows. `failures.py` explains SQLite's errors.
"""

from board.store.claim import Claim, Superseded
from board.store.store import Store
from board.store.transaction import Transaction

__all__ = ["Claim", "Store", "Superseded", "Transaction"]
