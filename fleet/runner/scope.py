"""The cards that a run covers, and what is left to do for them."""

from collections.abc import Sequence
from dataclasses import dataclass

from board.cards import Card, State
from board.graph import Graph, scope_of
from board.ordering import mergeable, startable
from board.store.card_cache import CardCache
from fleet.config.roles import BUILD


@dataclass(frozen=True)
class Scope:
    cache: CardCache
    # The run covers these cards and their ancestors, or with no ids the whole board.
    ids: Sequence[str]

    async def with_work(self) -> list[Card]:
        return await self._cards_in(State.QUEUED, State.RUNNING, State.MERGING)

    async def can_progress(self) -> bool:
        """Whether any card could start or merge now."""
        cards = await self.cache.fresh()
        scope, paths = scope_of(cards, self.ids), Graph(cards).remaining_paths()
        return any(startable(cards, scope, paths)) or any(mergeable(cards, scope))

    async def agent_choices(self) -> set[tuple[str, str | None]]:
        """The role and the model of each card that has yet to run."""
        cards = await self._cards_in(State.QUEUED, State.RUNNING)
        return {(card.spec.agent or BUILD, card.spec.model) for card in cards}

    async def _cards_in(self, *states: State) -> list[Card]:
        cards = await self.cache.fresh()
        return [cards[each] for each in scope_of(cards, self.ids) if cards[each].state in states]
