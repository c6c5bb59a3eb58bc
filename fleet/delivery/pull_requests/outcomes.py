"""What the end of a request means for its card, and the end of a card for its request."""

from collections.abc import Sequence

from board.cards import CLOSED, Card, Landing, RequestState, State
from board.events import CardFoundLanded, RequestChanged
from board.store import Transaction
from fleet.delivery.forges import ForgeRequest
from fleet.delivery.pull_requests.session import Session, update_record
from fleet.git import request_branch
from fleet.git.card_branch import CardBranch
from fleet.git.delivered import includes, undelivered
from fleet.merge import pushed_work
from fleet.merge.decisions import take_back
from fleet.merge.reconcile import mark_delivered, still_stacked

_MERGED = "its pull request was merged as it was"


async def on_merged(session: Session, card: Card, target: str) -> None:
    """Record the merge. The card is delivered if its present work went into the base."""
    base = session.stack.base
    if is_on_base := target == base.branch:
        await base.note_merged(await session.target_tip())
    is_whole = is_on_base and await session.is_as_pushed(card)
    async with session.store.write() as tx:
        current = await update_record(tx, card, "merged", state=RequestState.MERGED)
        await mark_delivered(tx, [card] if is_whole else [])
        if is_on_base and current.state not in CLOSED:
            await _deliver_if_unchanged(tx, session, current)


async def _deliver_if_unchanged(tx: Transaction, session: Session, card: Card) -> None:
    """A merge settles the remarks that sent the card back, unless its agent has acted on them."""
    offered = {
        key: record
        for key, record in (await pushed_work.withdrawn(tx)).items()
        if record.serial == card.serial and record.is_offered and not record.is_joint
    }
    if not offered or any(pushed_work.is_taken_back(each, card) for each in offered.values()):
        return
    work = await CardBranch(session.repository, card.id).work()
    if not (work and await session.has_pushed(card, work)):
        return
    key, record = offered.popitem()
    checked = bool(session.parts.config.merge_checks or card.spec.verify)
    identity = pushed_work.identity_of(key)
    landing = Landing(commit=record.commit, identity=identity, checked=checked, delivered=True)
    await pushed_work.forget(
        tx, [await tx.move(card, CardFoundLanded, reason=_MERGED, landing=landing)]
    )


async def on_closed(session: Session, card: Card, request: ForgeRequest) -> None:
    if await _is_on_base(session, card):  # a merge bot has pushed it there
        await on_merged(session, card, session.stack.base.branch)
        return
    target = request.target
    if target.startswith(f"{request_branch.FOLDER}/") and target not in await session.tips():
        # The forge closed it, because its parent's branch was deleted. It cannot be reopened.
        await session.save(card, "closed with its target", state=RequestState.WANTED, version="")
        return
    async with session.store.write() as tx:
        card = await update_record(tx, card, "closed", state=RequestState.CLOSED)
        await take_back(tx, session.repository, card, "its pull request was closed")


async def _is_on_base(session: Session, card: Card) -> bool:
    if not ((pushed := card.request.pushed) and await session.repository.resolve(pushed.head)):
        return False
    tip, repository = await session.target_tip(), session.repository
    return await includes(repository, tip, pushed) or not await undelivered(
        repository, pushed.head, tip
    )


async def close_if_cancelled(session: Session, card: Card, request: ForgeRequest) -> bool:
    """Close a cancelled card's pull request. Returns whether the card is cancelled."""
    if is_cancelled := card.state is State.CANCELLED:
        await session.forge.close(request)
        await session.save(card, "closed", state=RequestState.CLOSED)
    return is_cancelled


async def read_joint_request(session: Session) -> None:
    """Notice if it was merged, which the base's commits tell, or closed."""
    base, top = session.stack.base, (await session.stack.branch.tips()).last
    cards = [card for card in await session.cards() if card.is_stacked and card.request.is_joint]
    if not (top and cards):
        return
    theirs, ours = await session.target_tip(), await base.tip()
    left = {commit.id for commit in await undelivered(session.repository, top, theirs)}
    if any(each.id not in left for each in await undelivered(session.repository, top, ours)):
        await base.note_merged(theirs)
        return
    for group in {await pushed_work.group_request_of(session.store, card) for card in cards}:
        usual = request_branch.joint(session.stack.branch, group)
        for branch in (usual, request_branch.personal(usual, session.me)):
            request = await session.forge.find(branch)
            # By its number, since its address changes with the repository's name.
            if request and (
                inside := [c for c in cards if (c.request.url or "").endswith(f"/{request.number}")]
            ):
                if request.state is RequestState.CLOSED:
                    await _on_joint_closed(session, inside, request)
                break


async def _on_joint_closed(session: Session, cards: Sequence[Card], request: ForgeRequest) -> None:
    """The cards stay on the stack, since closing it judges no one of them."""
    async with session.store.write() as tx:
        for card in filter(None, [await still_stacked(tx, each) for each in cards]):
            await tx.update(card, request=card.request.off_the_stack())
            await tx.record(RequestChanged(request.url, "closed", card=card.id))
