"""Chooses the cards of a stack that may be delivered, and builds them on the base's tip."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

from board.cards import Card, Cards, Work
from fleet.delivery.result import Delivery
from fleet.merge.build import Change
from fleet.merge.rejections import rework_for
from fleet.merge.stack import Stack


@dataclass(frozen=True, slots=True)
class Offer:
    """A checked commit on the base's tip, and the cards that it holds."""

    work: Work
    cards: Sequence[Card]


async def build_offer(
    stack: Stack,
    board: Cards,
    wanted: Collection[str] | None,
    delivery: Delivery,
    *,
    all_need_approval: bool,
    elsewhere: Collection[str] = (),
) -> Offer:
    """`wanted` has the cards' ancestors too. With None, all that may go are taken.

    `elsewhere` has the cards with requests of their own. The cards that stay behind are
    noted in `delivery`.
    """
    snapshot = await stack.snapshot()
    # These count as delivered at once, so that their children do not wait for the next rebuild.
    going = {card.id for card in snapshot.delivered}
    chosen: list[Change] = []
    for change in snapshot.changes:
        if _name(change) in elsewhere:
            delivery.stayed[_name(change)] = "it has a pull request of its own"
        elif why := _why_it_stays(change, board, going, wanted, all_need_approval):
            delivery.stayed[_name(change)] = why
        else:
            chosen.append(change)
            going.update(_ids(change))
    build, rejections = await stack.build(snapshot, chosen, snapshot.base_tip)
    placed = {each.change.identity for each in build.placed}
    left_out = {
        _name(c): "a card that it depends on stays"
        for c in chosen
        if c.card and c.identity not in placed
    }
    for rejection in rejections:
        reason = (await rework_for(stack.base.repository, rejection)).reason
        alone = "without the cards that stay, " if len(chosen) < len(snapshot.changes) else ""
        left_out[_name(rejection.change)] = alone + reason
    delivery.hold_back(left_out)
    cards = [
        board[card_id] for each in build.placed for card_id in _ids(each.change) if card_id in board
    ]
    return Offer(Work(snapshot.base_tip, build.tip), cards)


def _why_it_stays(
    change: Change,
    board: Cards,
    going: Collection[str],
    wanted: Collection[str] | None,
    all_need_approval: bool,
) -> str | None:
    card = change.card
    if wanted is not None and set(wanted).isdisjoint(_ids(change)):
        return "it was not asked for"
    if not card:
        return None
    if card.awaits_approval or (all_need_approval and not card.landing.approved):
        return "it is not approved"
    parents = [board[parent] for parent in card.spec.after if parent in board]
    staying = [parent.id for parent in parents if parent.is_stacked and parent.id not in going]
    return f"it needs {', '.join(staying)}" if staying else None


def _ids(change: Change) -> list[str]:
    """The change's card, and those that a conflict card has carried."""
    if not (change.card and change.commit):
        return []
    return [change.card.id, *change.commit.cards[1:]]


def _name(change: Change) -> str:
    return change.card.id if change.card else f"commit {change.work.head[:8]}"
