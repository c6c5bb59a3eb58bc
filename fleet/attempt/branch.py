"""Gets a card's branch ready for its agent: starts it, or merges in what has landed since."""

from dataclasses import replace

from board.cards import Conflict, Work
from board.events import FeedbackKind
from board.store import Claim
from board.store.facts import Fact
from fleet.formatting import listed
from fleet.gates.lock_files import set_aside
from fleet.gates.rework import Rework
from fleet.gates.user_edits import take_user_edits
from fleet.git.card_branch import CardBranch
from fleet.git.patch import Patch
from fleet.project import Project


async def prepare_branch(project: Project, claim: Claim, tip: str, *, checked: bool) -> Work:
    """`tip` is the top of the card's stack. `checked` says whether the card has any check."""
    repository, card = project.repository, claim.card
    branch = CardBranch(repository, card.id)
    if card.branch.evidence:  # it speaks for work that is about to change
        await claim.update(branch=replace(card.branch, evidence=None))
        card = claim.card
    if card.branch.started and (work := await branch.work()):
        await branch.check_movable()
    else:
        work = await branch.start(card.branch.carried or Work(tip, tip))
        await claim.update(branch=replace(card.branch, started=True, origin=work.base))
    work = await take_user_edits(project, claim.store, card, work)
    # Merging into files that still hold markers would nest one conflict in another.
    if work.base == tip or (await Patch.of(repository, work)).with_markers(()):
        return work
    return await _merge_in(claim, branch, work, tip, checked)


async def _merge_in(claim: Claim, branch: CardBranch, work: Work, tip: str, checked: bool) -> Work:
    """Merge `tip` into the branch. A conflict is committed with its markers, for the agent."""
    repository = branch.repository
    whole = await branch.whole(work)
    merge = await repository.apply(whole, tip, checked=checked)
    merge = await set_aside(repository, whole, tip, merge)
    # The agent is told before the branch moves. After a crash, telling it twice does no harm.
    if not merge.clean:
        withdrawn = await claim.store.fact_keys(Fact.WITHDRAWN)
        rework = await Rework.conflict(repository, work, tip, merge, withdrawn)
        async with claim.write() as tx:
            await tx.add_feedback(claim.card, FeedbackKind.REMARK, rework.feedback)
            await tx.update(claim.card, conflict=Conflict(tuple(merge.conflicts), merge.tree))
    elif changed := await repository.files(Work(work.head, merge.tree)):
        news = f"Other work has landed or been undone, in these files: {listed(changed)}"
        async with claim.write() as tx:
            await tx.add_feedback(claim.card, FeedbackKind.REMARK, news)
    return await branch.catch_up(work, tip, merge)
