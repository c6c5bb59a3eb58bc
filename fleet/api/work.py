"""Looking at a card's work: as a diff, or as files."""

from pathlib import Path

from board.cards import Card, Work
from board.errors import Refused
from fleet.api.open_board import OpenBoard
from fleet.git.card_branch import CardBranch
from fleet.user_worktree import UserWorktree


async def work_of(fleet: OpenBoard, card: Card) -> Work | None:
    """With any edits from `fleet open` that the card has yet to take."""
    if card.landing.commit:
        return Work(f"{card.landing.commit}^", card.landing.commit)
    work = (
        await CardBranch(fleet.project.repository, card.id).work() if card.branch.started else None
    )
    return await UserWorktree.of(fleet.project, card).preview(work) if work else None


async def diff(fleet: OpenBoard, card_id: str, *, since_review: bool = False) -> str:
    card, repository = await fleet.store.card(card_id), fleet.project.repository
    if not (work := await work_of(fleet, card)):
        return ""
    start = work.base
    if since_review and card.reviewed.last:
        # Moved onto today's base first, so that other cards' work does not show as this one's.
        start = (await repository.apply(card.reviewed.last, work.base)).tree
    return await repository.git("diff-tree", "-p", "-M", start, work.head)


async def open_worktree(fleet: OpenBoard, card_id: str) -> Path:
    card = await fleet.store.card(card_id)
    if not (work := await work_of(fleet, card)):
        raise Refused(f"Card {card.id!r} has no work yet.", f"Start it with `fleet run {card.id}`.")
    fleet.project.make_home()
    return await UserWorktree.of(fleet.project, card).show(work.head)
