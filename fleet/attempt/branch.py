"""Getting a card's branch ready at dispatch, on all that has landed."""

from board.cards import Card, Work
from board.events import (
    FeedbackKind,
)
from board.store import Claim
from fleet.attempt.engine import Engine
from fleet.attempt.rework import Rework, listed
from fleet.git.card_branch import CardBranch
from fleet.git.command import GitError
from fleet.git.integration import NAME
from fleet.git.patch import Patch
from fleet.workspaces.user_worktree import UserWorktree


async def prepare_branch(engine: Engine, claim: Claim, parents: list[Card]) -> Work:
    card, branch = claim.card, CardBranch(engine.repository, claim.card.id)
    tip = await engine.integration.tip()
    await _check_parents(engine, parents, tip)
    if card.branched and (work := await branch.work()):
        await branch.check_movable()
    else:
        work = await branch.start(card.carry or Work(tip, tip))
        await claim.update(branched=True, origin=work.base)
    work = await UserWorktree.of(engine.project, card).take_into(branch, work)
    # Merging into files that still hold markers would nest one conflict in another.
    if work.base == tip or (await Patch.of(engine.repository, work)).with_markers(()):
        return work
    merge = await engine.repository.apply(work, tip)
    if merge.clean:
        changed = await engine.repository.files(Work(work.head, merge.tree))
        news = f"Other work has landed, and is now in your files: {listed(changed)}" * bool(changed)
    else:
        news = (await Rework.conflict(engine.repository, work, tip, merge)).feedback
    # Told first: after a crash, hearing it twice does no harm.
    if news:
        async with claim.write() as tx:
            await tx.add_feedback(card, FeedbackKind.REMARK, news)
            if not merge.clean:
                await tx.update(
                    claim.card, conflicted=tuple(merge.conflicts), conflict_tree=merge.tree
                )
    return await branch.catch_up(work, tip, merge)


async def _check_parents(engine: Engine, parents: list[Card], tip: str) -> None:
    for parent in parents:
        if not (parent.delivered or await engine.repository.contains(tip, str(parent.commit))):
            raise GitError(
                f"{NAME} no longer holds the work of the parent card {parent.id!r}.",
                f"Put commit {str(parent.commit)[:12]} back on it, or drop the dependency.",
            )
