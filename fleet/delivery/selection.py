"""Chooses the cards of a stack that may be delivered, and builds them on the base's tip."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass

from board.cards import Card, Cards, Work
from board.delivery import all_needing_approval, why_they_stay
from fleet.delivery.preparing import lacks_edits
from fleet.delivery.result import Delivery
from fleet.merge.build import Change
from fleet.merge.rejections import rework_for
from fleet.merge.snapshot import Snapshot
from fleet.merge.stack import Stack
from fleet.project import Project
from fleet.runner.landing_parts import LandingParts


@dataclass(frozen=True, slots=True)
class Selection:
    """A checked commit on the base's tip, and the cards that it holds."""

    work: Work
    cards: Sequence[Card]

    @property
    def is_empty(self) -> bool:
        return self.work.base == self.work.head


async def select(
    parts: LandingParts,
    stack: Stack,
    wanted: Collection[str] | None,
    delivery: Delivery,
    elsewhere: Mapping[str, str] | None = None,
) -> Selection:
    """`wanted` has the cards' ancestors too. With None, all that may go are taken.

    `elsewhere` has a reason for each card that another request offers. The cards that stay
    behind are noted in `delivery`.
    """
    board: Cards = await parts.store.cards()
    board = all_needing_approval(board) if parts.config.reviews_after else board
    snapshot = await stack.snapshot()
    reasons = await _why_they_stay(parts.project, snapshot, board, wanted, elsewhere or {})
    delivery.stayed |= {
        name_of(c): reasons[name_of(c)] for c in snapshot.changes if name_of(c) in reasons
    }
    chosen = [change for change in snapshot.changes if name_of(change) not in reasons]
    build, rejections = await stack.build(snapshot, chosen, snapshot.base_tip)
    placed = {each.change.identity for each in build.placed}
    left_out = {
        name_of(c): "a card that it depends on stays"
        for c in chosen
        if c.card and c.identity not in placed
    }
    for rejection in rejections:
        reason = (await rework_for(stack.base.repository, rejection)).reason
        alone = "without the cards that stay, " if len(chosen) < len(snapshot.changes) else ""
        left_out[name_of(rejection.change)] = alone + reason
    delivery.hold_back(left_out)
    cards = [board[name] for each in build.placed if (name := name_of(each.change)) in board]
    return Selection(Work(snapshot.base_tip, build.tip), cards)


async def _why_they_stay(
    project: Project,
    snapshot: Snapshot,
    board: Cards,
    wanted: Collection[str] | None,
    elsewhere: Mapping[str, str],
) -> dict[str, str]:
    stacked = {card.id: card for card in board.values() if card.is_stacked}
    # These count as delivered at once, so that their children do not wait for the next rebuild.
    for card in snapshot.delivered:
        stacked.pop(card.id, None)
    here = set(map(name_of, snapshot.changes))
    kept_back = dict.fromkeys(stacked.keys() - here, "it is not on this stack")
    for change in snapshot.changes:
        if name_of(change) in elsewhere:
            kept_back[name_of(change)] = elsewhere[name_of(change)]
        elif wanted is not None and name_of(change) not in wanted:
            kept_back[name_of(change)] = "it was not asked for"
        elif change.card and (why := await lacks_edits(project, change.card)):
            kept_back[name_of(change)] = why
    return why_they_stay(stacked, kept_back)


def name_of(change: Change) -> str:
    return change.card.id if change.card else f"commit {change.work.head[:8]}"
