"""One sync: reads the forge, corrects the board, and then brings the requests up to date."""

from collections.abc import Collection, Iterable, Sequence
from contextlib import AsyncExitStack

from board.cards import Card, RequestState, State, is_ready
from board.graph import parents_first, scope_of
from board.pilots import held_back
from fleet.delivery.forges import ForgeRequest, Issue
from fleet.delivery.preparing import prepare
from fleet.delivery.pull_requests import (
    failed_checks,
    issues,
    linking,
    others_commits,
    outcomes,
    reviews,
)
from fleet.delivery.pull_requests.destination import one_at_a_time
from fleet.delivery.pull_requests.publishing import Publisher
from fleet.delivery.pull_requests.retracting import retract
from fleet.delivery.pull_requests.session import Session, Synced
from fleet.merge import pushed_work
from fleet.merge.stack import Stack
from fleet.runner.landing_parts import LandingParts


async def sync(parts: LandingParts, offering: Sequence[str] | None = None) -> Synced:
    """`offering` names cards that are to get requests. An empty list stands for all that landed.

    Beside a run or inside one, that run rebuilds the stacks.
    """
    report, label = Synced(), parts.config.forge.label
    async with one_at_a_time(parts), AsyncExitStack() as opened:
        since, sessions = await parts.store.last_event_id(), dict[Stack, Session]()

        async def session_for(stack: Stack) -> Session:
            if stack not in sessions:
                sessions[stack] = await opened.enter_async_context(
                    Session.open(parts, stack, report)
                )
            return sessions[stack]

        report.failed |= await retract(parts)
        wanted = await _cards_to_offer(parts, offering)
        # Before anything changes, so that a missing login leaves no card waiting for a request.
        for stack in await parts.stacks.for_cards(wanted):
            await session_for(stack)
        labelled: list[Issue] = []
        if label:
            session = await session_for(parts.stacks.default)
            with session.isolating("issues"):
                labelled = await issues.take_issues(session, label)
        if parts.moves_stacks and (adopted := await parts.earlier_clones.adopt_work()):
            await parts.queue.drain(adopted)
        for stack in await stacks_with_requests(parts):
            await _read(await session_for(stack))
        await _want(parts, wanted)
        if parts.moves_stacks and sessions:
            await prepare(parts, None)
        for each in sessions.values():
            await _publish(each)
        if labelled:
            await issues.report_on(session, labelled)
        await _note_the_rest(parts, wanted, report)
        report.events = await parts.store.events(since)
    board = await parts.store.cards()
    held = held_back(board)
    report.has_work = any(is_ready(card, board) and card.id not in held for card in board.values())
    return report


async def stacks_with_requests(parts: LandingParts) -> list[Stack]:
    cards = (await parts.store.cards()).values()
    return await parts.stacks.for_cards(
        card
        for card in cards
        if card.request.state is RequestState.OPEN
        or (card.is_stacked and (card.request.state or card.request.url))
    )


async def _cards_to_offer(parts: LandingParts, ids: Sequence[str] | None) -> list[Card]:
    if ids is None:
        return []
    board, named = await parts.store.cards(), await parts.store.exact_ids(ids)
    if named:
        return [board[each] for each in scope_of(board, named)]
    return [card for card in board.values() if card.is_stacked or card.state is State.MERGING]


async def _want(parts: LandingParts, cards: Collection[Card]) -> None:
    async with parts.store.write() as tx:
        for card in (await tx.cards([each.id for each in cards])).values():
            has_ended = card.state is State.CANCELLED or card.landing.delivered
            if card.request.state in (None, RequestState.CLOSED) and not has_ended:
                await tx.update(card, request=card.request.wanted_anew())


async def _note_the_rest(parts: LandingParts, wanted: Collection[Card], report: Synced) -> None:
    for card in (await parts.store.cards([each.id for each in wanted])).values():
        if card.state is not State.DONE:
            report.waiting[card.id] = card.reason or f"it has not landed, and is {card.state}"


async def _read(session: Session) -> None:
    cards = _parents_first(card for card in await session.cards() if card.request.is_active)
    numbers = [card.request.number for card in cards if card.request.state is RequestState.OPEN]
    found = await session.forge.requests(numbers) if numbers else []
    session.requests = {request.number: request for request in found}
    for card in cards:
        with session.isolating(card.id):
            await _read_one(session, await session.store.card(card.id))
    still_open = [
        card
        for card in await session.cards()
        if card.request.state is RequestState.OPEN and card.id not in session.report.failed
    ]
    await failed_checks.read_checks(session, _parents_first(still_open))
    with session.isolating(session.stack.base.name):
        await outcomes.read_joint_request(session)


async def _read_one(session: Session, card: Card) -> None:
    card = await linking.finish_push(session, card)
    request: ForgeRequest | None = None
    if card.request.state is RequestState.OPEN:
        request = linking.own_request(session, card)
    elif card.request.pushed:
        card, request = await linking.find_request(session, card)
    if not request:
        return
    if request.state is RequestState.MERGED:
        await outcomes.on_merged(session, card, request.target)
        return
    card = await others_commits.take_in(session, card, request)
    if request.state is RequestState.CLOSED:
        await outcomes.on_closed(session, card, request)
    elif not await outcomes.close_if_cancelled(session, card, request):
        await reviews.read_comments(session, card, request)


async def _publish(session: Session) -> None:
    store = session.store
    publisher = Publisher(session, await store.cards(), await pushed_work.withdrawn(store))
    for card in _parents_first(await session.cards()):
        has_request = card.request.state not in (None, RequestState.CLOSED)
        if card.is_stacked and has_request and card.id not in session.report.failed:
            with session.isolating(card.id):
                await publisher.publish(card)


def _parents_first(cards: Iterable[Card]) -> list[Card]:
    return parents_first({card.id: card for card in cards})
