"""Takes what other people have pushed to a request's branch into its card."""

from board.cards import Card, Conflict, Work
from board.events import Feedback, FeedbackKind
from board.store import Transaction
from fleet.delivery.forges import ForgeRequest
from fleet.delivery.pull_requests.session import Session, update_record
from fleet.formatting import listed
from fleet.gates.rework import Rework
from fleet.git.card_branch import CardBranch
from fleet.git.repository import Repository
from fleet.merge.decisions import Fault, send_back
from fleet.merge.reconcile import still_stacked
from fleet.merge.withdraw import withdraw

_WHY = "someone pushed to its pull request"


async def take_in(session: Session, card: Card, request: ForgeRequest) -> Card:
    """Add others' commits to a landed card's work. The card then lands again."""
    repository, ours = session.repository, card.request.pushed
    tip = (await session.tips()).get(session.branch_of(card))
    if not (ours and tip and tip != ours.head and card.is_stacked):
        return card
    target = (await session.tips()).get(request.target) or await session.target_tip()
    theirs = Work(await _start_of(repository, tip, ours.base, target), tip)
    rebased = await repository.apply(ours, theirs.base)
    if rebased.tree == await repository.tree_of(tip):  # they only rebased it, or merged the base
        return await session.save(card, pushed=theirs, matches=None, is_shared=True)
    # If they have resolved a conflict with the base, their version replaces the card's.
    replaces = not rebased.clean and await session.is_as_pushed(card)
    async with session.store.write() as tx:
        if not (current := await still_stacked(tx, card)):
            return await tx.card(card.id)
        current = await withdraw(tx, repository, current, _WHY)
        if replaces:
            await CardBranch(repository, card.id).start(theirs, keeping=current.branch.head)
        else:
            await _merge(tx, repository, current, await _edits(repository, rebased.tree, tip))
        news = "has someone else's commits"
        return await update_record(tx, card, news, pushed=theirs, matches=None, is_shared=True)


async def _start_of(repository: Repository, tip: str, before: str, target: str) -> str:
    """Where the request's own diff begins now. They may have rebased it, or merged its target."""
    common = await repository.merge_base(tip, target)
    if not common or (
        await repository.contains(tip, before) and not await repository.contains(common, before)
    ):
        return before
    return common


async def _edits(repository: Repository, our_tree: str, tip: str) -> Work:
    """What they changed. With their commit as an ancestor, the card's branch keeps that too."""
    before = await repository.commit(our_tree, [tip], "As it was pushed")
    tree = await repository.tree_of(tip)
    return Work(before, await repository.commit(tree, [before], "As others have changed it"))


async def _merge(tx: Transaction, repository: Repository, card: Card, edits: Work) -> None:
    branch = CardBranch(repository, card.id)
    work = await branch.existing_work()
    merge, paths = await repository.apply(edits, work.head), await repository.files(edits)
    message = "Take in the commits that were pushed to the pull request"
    head = await repository.commit(merge.tree, [work.head, edits.head], message)
    await repository.set_ref(branch.ref, head, expected=work.head)
    told = f"A person has pushed changes to {listed(paths)}. They are in your files. Keep them."
    await tx.record(Feedback(FeedbackKind.REMARK, told, edited=paths, card=card.id))
    if not merge.clean:
        card = await tx.update(card, conflict=Conflict(tuple(merge.conflicts), merge.tree))
        markers = Rework.markers(merge.conflicts).feedback
        rework = Rework(f"{_WHY}, and that conflicts", markers, is_free=True)
        await send_back(tx, repository, card, rework, Fault(limit=0))
