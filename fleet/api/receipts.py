"""What came of the latest requests that a user interface may send again, by a key that it chose."""

from board.store.facts import ALL, Fact
from board.store.facts import Receipt as Receipt
from fleet.api.open_board import OpenBoard

_KEPT = 100


async def receipt_for(fleet: OpenBoard, key: str) -> Receipt | None:
    receipts: dict[str, Receipt] = await fleet.store.get_fact(Fact.RECEIPTS, ALL) or {}
    return receipts.get(key)


async def keep(fleet: OpenBoard, key: str, receipt: Receipt | None) -> None:
    """None removes it."""
    async with fleet.store.write() as tx:
        receipts = (await tx.get_fact(Fact.RECEIPTS, ALL) or {}) | {key: receipt}
        kept = [each for each in receipts.items() if each[1]][-_KEPT:]
        await tx.set_fact(Fact.RECEIPTS, ALL, dict(kept))
