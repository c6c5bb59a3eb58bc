"""Approves together the cards of a group that are like their pilot."""

from collections.abc import Sequence

from board.actions import Action
from board.cards import Card, Work
from board.errors import Refused
from board.groups import members
from fleet.api.choosing import choose
from fleet.api.open_board import OpenBoard
from fleet.api.seen import take_seen
from fleet.formatting import listed
from fleet.merge import decisions
from fleet.user_worktree import UserWorktree
from fleet.views import CardView
from fleet.views.groups import GroupView


async def approve_alike(
    fleet: OpenBoard, name: str, seen: Sequence[CardView] | None = None
) -> list[Card]:
    """Each approval is of the diff that was compared, and ends if the card's diff changes.

    With `seen` it takes just those cards, and none if one of them is no longer alike.
    """
    async with fleet.store.write() as tx:
        views = await fleet.views_of(cards := await tx.cards())
        group = GroupView(name, [views[card.id] for card in members(cards, name)])
        await _require_approved_pilots(fleet, group)
        alike = {view.id for view in group.alike}

        async def check(card: Card, _: Work | None) -> None:
            if card.id not in alike:
                raise Refused(f"Card {card.id!r} is no longer like its pilot.", "Look at it again.")

        chosen = await choose(tx, group.alike if seen is None else seen, Action.APPROVE, check)
        # A person's edits were not compared, and an approval would take them in.
        chosen = [card for card in chosen if not await _is_edited(fleet, card)]
        for card in chosen:
            shape = card.branch.evidence and card.branch.evidence.shape
            assert shape
            compared = await take_seen(tx, card, Work(shape.base, shape.head))
            await decisions.approve(tx, card, compared)
    return chosen


async def _require_approved_pilots(fleet: OpenBoard, group: GroupView) -> None:
    if not (pilots := [view.card for view in group.cards if view.is_pilot]):
        raise Refused(
            f"The group {group.name!r} has no pilot to compare its cards with.",
            f"Review them on the board, or take all with `fleet approve --group {group.name}`.",
        )
    ids = [view.id for view in group.unapproved_pilots]
    if ids := ids or [card.id for card in pilots if await _is_edited(fleet, card)]:
        raise Refused(
            f"The pilot's present work has not landed with your approval: {listed(ids)}.",
            f"Read `fleet diff {ids[0]}`, and run `fleet approve {ids[0]}` once it has finished.",
        )


async def _is_edited(fleet: OpenBoard, card: Card) -> bool:
    return card.has_work_to_review and bool(await UserWorktree.of(fleet.project, card).edits())
