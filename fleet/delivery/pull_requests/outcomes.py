"""What the end of a request means for its card, and the end of a card for its request."""

from collections.abc import Sequence

from board.cards import Card, RequestState, State
from board.events import RequestChanged
from fleet.delivery.forges import ForgeRequest
from fleet.delivery.pull_requests.session import Session, update_record
from fleet.git import request_branch
from fleet.git.delivered import undelivered
from fleet.merge.decisions import take_back
from fleet.merge.pushed_work import group_request_of
from fleet.merge.reconcile import mark_delivered, still_stacked


async def on_merged(session: Session, card: Card, request: ForgeRequest) -> None:
    """Record the merge. The card is delivered if its present work went into the base."""
    base = session.stack.base
    is_on_base = request.target == base.branch
    if is_on_base:
        await base.note_merged(await session.target_tip())
    is_whole = is_on_base and await session.is_as_pushed(card)
    async with session.store.write() as tx:
        await update_record(tx, card, "merged", state=RequestState.MERGED)
        await mark_delivered(tx, [card] if is_whole else [])


async def on_closed(session: Session, card: Card, request: ForgeRequest) -> None:
    target = request.target
    if target.startswith(f"{request_branch.FOLDER}/") and target not in await session.tips():
        # The forge closed it, because its parent's branch was deleted. It cannot be reopened.
        await session.save(card, "closed with its target", state=RequestState.WANTED, version="")
        return
    async with session.store.write() as tx:
        card = await update_record(tx, card, "closed", state=RequestState.CLOSED)
        await take_back(tx, session.repository, card, "its pull request was closed")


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
    for group in {await group_request_of(session.store, card) for card in cards}:
        usual = request_branch.joint(session.stack.branch, group)
        for branch in (usual, request_branch.personal(usual, session.me)):
            request = await session.forge.find(branch)
            if request and (inside := [card for card in cards if card.request.url == request.url]):
                if request.state is RequestState.CLOSED:
                    await _on_joint_closed(session, inside, request)
                break


async def _on_joint_closed(session: Session, cards: Sequence[Card], request: ForgeRequest) -> None:
    """The cards stay on the stack, since closing it judges no one of them."""
    async with session.store.write() as tx:
        for card in filter(None, [await still_stacked(tx, each) for each in cards]):
            await tx.update(card, request=card.request.off_the_stack())
            await tx.record(RequestChanged(request.url, "closed", card=card.id))
