"""Shows a card's work as a diff, or as files in a worktree."""

import asyncio
from collections.abc import Callable
from pathlib import Path

from board.cards import Card, Work
from board.errors import Refused
from fleet.api import seen
from fleet.api.open_board import OpenBoard
from fleet.git.card_branch import CardBranch
from fleet.git.numbered_diff import NumberedDiff
from fleet.git.own_work import landed_work
from fleet.git.patch import Patch
from fleet.user_worktree import UserWorktree


async def work_of(fleet: OpenBoard, card: Card) -> Work | None:
    """The card's work, including edits from `fleet open` that are not yet on its branch."""
    if card.landing.commit:
        work = await landed_work(fleet.project.repository, card)
    elif card.branch.started:
        branch = CardBranch(fleet.project.repository, card.id)
        so_far = await branch.work()
        work = await branch.whole(so_far) if so_far else None
    else:
        return None
    if not work or card.landing.delivered:
        return work
    return await UserWorktree.of(fleet.project, card).preview(work)


async def look_at(fleet: OpenBoard, card_id: str) -> Work | None:
    """The card's work, for a person to read. Their next approval of the card is of this work."""
    card = await fleet.store.card(card_id)
    if (work := await work_of(fleet, card)) and not card.landing.delivered:
        await seen.remember(fleet.store, (card, work))
    return work


async def diff(fleet: OpenBoard, work: Work | None) -> str:
    """The changes as git prints them."""
    if not work:
        return ""
    return await fleet.project.repository.git("diff-tree", "-p", "-M", work.base, work.head)


async def since_last_review(fleet: OpenBoard, card: Card, work: Work) -> Work:
    """The part of the work that came after the last approval or rejection. With none, all of it."""
    repository, last = fleet.project.repository, card.reviewed.last
    if not (last and await repository.resolve(last.base) and await repository.resolve(last.head)):
        return work
    # Move the reviewed work onto today's base, or other cards' work would show as this one's.
    return Work((await repository.apply(last, work.base, checked=True)).tree, work.head)


async def numbered_diff(
    fleet: OpenBoard, card: Card, work: Work | None, *, since_review: bool, previous: NumberedDiff
) -> NumberedDiff:
    """The card's work line by line. Returns `previous` itself if that is still up to date."""
    repository = fleet.project.repository
    if not work:
        return NumberedDiff()
    if since_review:
        work = await since_last_review(fleet, card, work)
    if work == previous.work:
        return previous
    return await asyncio.to_thread(
        NumberedDiff.of, work, await Patch.with_context(repository, work)
    )


async def open_worktree(
    fleet: OpenBoard, card_id: str, notice: Callable[[str], None] = lambda _: None
) -> Path:
    from fleet.workspaces.user_setup import set_up  # slow to load

    card = await fleet.store.card(card_id)
    if not (work := await work_of(fleet, card)):
        raise Refused(f"Card {card.id!r} has no work yet.", f"Start it with `fleet run {card.id}`.")
    fleet.project.make_home()
    path = await UserWorktree.of(fleet.project, card).show(work.head)
    await set_up(UserWorktree.of(fleet.project, card), notice)
    return path
