"""`fleet run --dry-run`: what a run would do if every card passed. It changes nothing."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

from board.cards import CLOSED, Card, State, missing_parents
from board.graph import Graph, scope_of
from board.ordering import startable
from board.pilots import pilot_ids
from fleet.api.open_board import OpenBoard
from fleet.config.schema import Config
from fleet.views import CardView


@dataclass(frozen=True, slots=True)
class DryRun:
    # Each wave's cards can run side by side, best first.
    waves: list[list[Card]]
    not_run: list[CardView]


async def dry_run(fleet: OpenBoard, config: Config, ids: Sequence[str]) -> DryRun:
    cards = dict(await fleet.current_cards())
    scope = scope_of(cards, await fleet.store.exact_ids(ids))
    async with fleet.parts(config) as parts:
        _set(cards, await parts.earlier_clones.known_to_have_landed(), State.DONE)
    _set(cards, [card for card in cards.values() if card.state is State.RUNNING], State.QUEUED)
    _set(cards, [card for card in cards.values() if card.state is State.MERGING], State.DONE)
    if config.reviews_after:  # a pilot then lands, and its followers wait for its approval
        to_approve = (cards[each] for each in pilot_ids(cards))
        cards |= {
            c.id: replace(c, landing=replace(c.landing, needs_approval=True)) for c in to_approve
        }
    waves = list(_waves(cards, scope, holds_all=config.reviews_before))
    return DryRun(
        waves,
        _left(await fleet.views_of(cards), scope - {card.id for wave in waves for card in wave}),
    )


def _waves(
    cards: dict[str, Card], scope: Collection[str], *, holds_all: bool
) -> Iterator[list[Card]]:
    """Each wave is chosen among the cards that wait for no parent, and not from the whole board.

    A board with groups is looked at whole, since a pilot holds back cards that are no children.
    """
    paths, children = Graph(cards).remaining_paths(), defaultdict(list)
    missing = {card.id: len(missing_parents(card, cards)) for card in cards.values()}
    for card in cards.values():
        for parent in card.spec.after:
            children[parent].append(card.id)
    free = {card_id for card_id, count in missing.items() if not count}
    has_groups = any(card.item for card in cards.values())
    while True:
        free = {card_id for card_id in free if _bears_on_a_wave(cards[card_id], scope)}
        near = {each: cards[each] for one in free for each in (one, *cards[one].spec.after)}
        if not (wave := list(startable(cards if has_groups else near, scope, paths))):
            return
        yield wave
        for card in wave:
            is_held = card.spec.review or holds_all
            _set(cards, [card], State.REVIEW if is_held else State.DONE)
            for child in () if is_held else children[card.id]:
                missing[child] -= 1
                if not missing[child]:
                    free.add(child)


def _bears_on_a_wave(card: Card, scope: Collection[str]) -> bool:
    """Whether it may start, or keep another card from starting."""
    if card.state is State.QUEUED and card.id in scope:
        return True
    return card.state not in CLOSED and bool(card.spec.touches or card.progress.collisions)


def _set(cards: dict[str, Card], some: Sequence[Card], state: State) -> None:
    cards.update({card.id: replace(card, state=state) for card in some})


def _left(views: Mapping[str, CardView], ids: set[str]) -> list[CardView]:
    left = (view for card_id, view in views.items() if card_id in ids)
    return [view for view in left if view.card.state not in CLOSED]
