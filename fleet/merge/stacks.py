"""The stacks of a board: one for each base that its cards go to."""

from collections.abc import Callable, Iterable
from contextlib import suppress

from board.cards import Card
from board.store import Store
from board.store.facts import Fact
from fleet.git.base import Base, BaseMissing, refs_of
from fleet.git.integration import other_bases
from fleet.merge.stack import Stack


class Stacks:
    def __init__(self, store: Store, default: Base, new_stack: Callable[[Base], Stack]) -> None:
        self.default = new_stack(default)
        self._store = store
        self._new_stack = new_stack
        self._withdrawals: int | None = None
        self._by_base = {default.name: self.default}

    async def of(self, card: Card) -> Stack:
        return await self._named(card.spec.base or self.default.base.name)

    async def for_cards(self, cards: Iterable[Card]) -> list[Stack]:
        return list(dict.fromkeys([await self.of(card) for card in cards]))

    async def in_use(self) -> list[Stack]:
        """The default stack, and each other one that has cards on it or a branch in git."""
        stacked = (card for card in (await self._store.cards()).values() if card.is_stacked)
        in_git = [
            await self._named(name) for name in await other_bases(self.default.base.repository)
        ]
        return list(dict.fromkeys([self.default, *in_git, *await self.for_cards(stacked)]))

    async def base_refs(self) -> dict[str, str]:
        return await refs_of([stack.base for stack in self._by_base.values()])

    async def is_stale(self) -> bool:
        """Whether a card has left a stack since `refresh_stale` last ran."""
        return self._withdrawals != await self._store.count_facts(Fact.WITHDRAWN)

    async def refresh_stale(self) -> None:
        """Rebuild each branch that may still hold a card which has left its stack."""
        while self._withdrawals != (count := await self._store.count_facts(Fact.WITHDRAWN)):
            for stack in await self.in_use():
                with suppress(BaseMissing):  # its cards are told so when they start or merge
                    await stack.tip()
            self._withdrawals = count

    async def tip_for(self, card: Card) -> str:
        return await (await self.of(card)).tip()

    async def _named(self, name: str) -> Stack:
        if name not in self._by_base:
            base = await Base.named(self.default.base.repository, name, is_default=False)
            self._by_base.setdefault(name, self._new_stack(base))
        return self._by_base[name]
