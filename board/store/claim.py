"""The right to work on one card, from its dispatch until it stops running."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import replace
from typing import Self, Unpack

from board.cards import Card, CardChanges, EarlyStart, State
from board.early_starts import early_start
from board.events import CardStarted
from board.store.store import Store
from board.store.transaction import Transaction


class Superseded(Exception):
    """The card was cancelled or dispatched again, so this claim may no longer write."""


class Claim:
    def __init__(self, store: Store, card: Card) -> None:
        self.store = store
        self.card = card

    @classmethod
    async def take(
        cls, store: Store, chosen: Card, early: tuple[EarlyStart, ...] = ()
    ) -> Self | None:
        """Start the card, unless it or the `early` work has changed since it was chosen."""
        async with store.write() as tx:
            card = await tx.find(chosen.id)
            if card != chosen:
                return None
            parents = {parent: await tx.card(parent) for parent in card.spec.after}
            if card.state is not State.QUEUED or early_start(card, parents) != early:
                return None
            progress = replace(card.progress, claims=card.progress.claims + 1, underway=True)
            landing = replace(card.landing, withdrawn=False)
            branch = replace(card.branch, early=early)
            started = tx.move(card, CardStarted, progress=progress, landing=landing, branch=branch)
            return cls(store, await started)

    def holds(self, card: Card | None) -> bool:
        return (
            card is not None and card.state is State.RUNNING and card.dispatch == self.card.dispatch
        )

    @asynccontextmanager
    async def write(self) -> AsyncIterator[Transaction]:
        """A transaction in which `self.card` is current. Raises `Superseded` if the claim ended."""
        async with self.store.write() as tx:
            current = await tx.find(self.card.id)
            if current is None or not self.holds(current):
                raise Superseded
            self.card = current
            yield tx
            self.card = await tx.card(current.id)

    async def update(self, **changes: Unpack[CardChanges]) -> None:
        async with self.write() as tx:
            await tx.update(self.card, **changes)
