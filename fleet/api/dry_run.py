"""`fleet run --dry-run`: what a run would do if every card passed. It changes nothing."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from board.cards import CLOSED, Card, State
from board.graph import Graph, scope_of
from board.ordering import startable
from fleet.api.open_board import OpenBoard
from fleet.config.schema import Config
from fleet.views import CardView


@dataclass(frozen=True, slots=True)
class DryRun:
    # Each wave's cards can run side by side, best first.
    waves: list[list[Card]]
    not_run: list[CardView]


async def dry_run(fleet: OpenBoard, config: Config, ids: Sequence[str]) -> DryRun:
    cards = await fleet.store.cards()
    scope = scope_of(cards, await fleet.store.exact_ids(ids))
    async with fleet.parts(config) as parts:
        _set(cards, await parts.earlier_clones.known_to_have_landed(), State.DONE)
    _set(cards, [card for card in cards.values() if card.state is State.RUNNING], State.QUEUED)
    _set(cards, [card for card in cards.values() if card.state is State.MERGING], State.DONE)
    waves, paths = [], Graph(cards).remaining_paths()
    while wave := list(startable(cards, scope, paths)):
        waves.append(wave)
        held = {card.id for card in wave if card.spec.review or config.reviews_before}
        _set(cards, [card for card in wave if card.id in held], State.REVIEW)
        _set(cards, [card for card in wave if card.id not in held], State.DONE)
    return DryRun(
        waves,
        _left(await fleet.views_of(cards), scope - {card.id for wave in waves for card in wave}),
    )


def _set(cards: dict[str, Card], some: Sequence[Card], state: State) -> None:
    cards.update({card.id: replace(card, state=state) for card in some})


def _left(views: Mapping[str, CardView], ids: set[str]) -> list[CardView]:
    left = (view for card_id, view in views.items() if card_id in ids)
    return [view for view in left if view.card.state not in CLOSED]
