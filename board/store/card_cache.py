"""The cards in memory. Only those that new events name are read again."""

import asyncio
from collections.abc import Collection

from board.cards import Card, Cards
from board.events import CardAdded, CardCancelled, CardEdited, CardRemoved, CardRetried
from board.store.store import Store

_RESHAPING = {
    kind.type for kind in (CardAdded, CardEdited, CardRemoved, CardCancelled, CardRetried)
}


class CardCache:
    """Each card is at least as new as its last `card_` event. Its token usage may be older."""

    def __init__(self, store: Store) -> None:
        self.cards: Cards = {}
        # `version` goes up with any change, and `shape` with one that may affect the graph.
        self.version = self.shape = 0
        self.store = store
        self._seen: int | None = None
        self._invalidations = 0
        self._reading = asyncio.Lock()

    async def fresh(self) -> Cards:
        async with self._reading:
            cards, seen, reshaped = self.cards, self._seen, self._seen is None
            invalidations = self._invalidations
            if seen is None:
                seen, cards = await self.store.last_event_id(), await self.store.cards()
            # Another change may come while cards are being read, so repeat until none has.
            while True:
                seen, changes = await self.store.card_changes(seen)
                if not changes:
                    break
                cards = await self._with(cards, {card_id for _, card_id in changes})
                reshaped = reshaped or any(event in _RESHAPING for event, _ in changes)
            self.version += cards is not self.cards
            self.cards, self._seen, self.shape = cards, seen, self.shape + reshaped
            if invalidations != self._invalidations:  # by another task, during this read
                self._seen = None
            return cards

    def invalidate(self) -> None:
        """Read everything next time."""
        self._seen = None
        self._invalidations += 1

    async def _with(self, cards: Cards, ids: Collection[str]) -> dict[str, Card]:
        found, updated = await self.store.cards(ids), dict(cards)
        for card_id in ids:
            if card_id in updated and (
                card_id not in found or found[card_id].serial != updated[card_id].serial
            ):
                del updated[card_id]
        return updated | found
