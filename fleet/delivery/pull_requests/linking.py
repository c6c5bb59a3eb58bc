"""Finds the branch and the request that a card already has, after a crash or on a new board."""

from board.cards import Card, RequestState
from board.errors import Refused
from fleet.delivery.forges import ForgeRequest
from fleet.delivery.pull_requests.session import Session
from fleet.git import request_branch
from fleet.merge.message import subject_of


async def finish_push(session: Session, card: Card) -> Card:
    """Record a push that went through just before fleet died."""
    if not (pushing := card.request.pushing):
        return card
    tip = (await session.tips()).get(session.branch_of(card))
    if tip and not await session.repository.contains(tip, pushing.head):
        return await session.save(card, pushing=None)
    return await session.save(card, pushed=pushing, pushing=None, matches=None)


def own_request(session: Session, card: Card) -> ForgeRequest:
    request = session.requests.get(card.request.number)
    if not request or request.author != session.me:
        raise Refused(
            f"The forge does not list {card.request.url} as a request of {session.me}.",
            "Use the login and the repository that it was opened with.",
        )
    return request


async def find_request(session: Session, card: Card) -> tuple[Card, ForgeRequest | None]:
    """Ask the forge for the request of a card that was pushed, and has none on record."""
    found = await session.forge.find(session.branch_of(card))
    if not found or (found.state is not RequestState.OPEN and found.number <= card.request.number):
        return card, None
    return await link(session, card, found, "found"), found


async def claim_branch(session: Session, card: Card) -> Card:
    """Before a card's first push, make sure that its branch holds no other work."""
    branch = session.branch_of(card)
    tip, found = (await session.tips()).get(branch), await session.forge.find(branch)
    if found and found.state is not RequestState.OPEN:
        card = await session.save(card, number=found.number)
        if tip in (None, found.head):
            return card
    if not tip:
        return card
    earlier = await request_branch.last_push(session.repository, card.id, tip)
    subjects = card.spec.title, subject_of(card, session.parts.config.commit)
    if not (earlier and earlier[0].subject in subjects):
        raise Refused(
            f"{branch} on {session.location.remote.name} holds other work.",
            "Merge or close its pull request, or delete the branch.",
        )
    commit, work = earlier
    card = await session.save(card, pushed=work, is_shared=work.head != commit.id)
    return (await find_request(session, card))[0]


async def link(session: Session, card: Card, request: ForgeRequest, news: str) -> Card:
    if request.author != session.me:
        raise Refused(
            f"{request.author} has opened {request.url} from the branch of card {card.id!r}.",
            "Fleet does not edit another person's request. Close it, and fleet opens its own.",
        )
    session.requests[request.number] = request
    fields = {"number": request.number, "url": request.url, "is_joint": False}
    return await session.save(card, news, state=RequestState.OPEN, version="", **fields)
