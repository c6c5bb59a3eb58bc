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
        self._missing: dict[Stack, BaseMissing] = {}

    async def of(self, card: Card) -> Stack:
        return await self.named(card.spec.base)

    async def for_cards(self, cards: Iterable[Card]) -> list[Stack]:
        return list(dict.fromkeys([await self.of(card) for card in cards]))

    async def in_use(self) -> list[Stack]:
        """The default stack, and each other one that has cards on it or a branch in git."""
        stacked = (card for card in (await self._store.cards()).values() if card.is_stacked)
        in_git = [
            await self.named(name) for name in await other_bases(self.default.base.repository)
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
                with suppress(BaseMissing):  # nothing was ever built on it
                    await stack.tip()
            self._withdrawals = count

    async def tip_for(self, card: Card) -> str:
        """The commit for the card to start from. Raises `BaseMissing` if its base is gone."""
        if (stack := await self.of(card)) is not self.default:  # a run has looked at that one
            await stack.base.own_tip()
        return await stack.tip()

    async def fetched(self, stacks: Iterable[Stack]) -> list[Stack]:
        """Fetch the stacks' bases, and return the stacks whose base is still there."""
        found = []
        for stack in stacks:
            try:
                await stack.base.fetch()
            except BaseMissing as error:
                if stack is self.default and not await stack.base.last_tip():
                    raise  # it never was there, so the config is wrong
                self._missing[stack] = error
            else:
                self._missing.pop(stack, None)
                found.append(stack)
        return found

    def missing_base(self, card: Card) -> BaseMissing | None:
        """The error, if `fetched` has found that the card's base is gone."""
        errors = (error for stack, error in self._missing.items() if stack.base.is_target_of(card))
        return next(errors, None)

    async def named(self, name: str | None) -> Stack:
        name = name or self.default.base.name
        if name not in self._by_base:
            base = await Base.named(self.default.base.repository, name, is_default=False)
            self._by_base.setdefault(name, self._new_stack(base))
        return self._by_base[name]
