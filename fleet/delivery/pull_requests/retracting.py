"""Takes the work that a person has taken back out of the pull requests that offer it."""

from collections.abc import AsyncIterator, Mapping
from contextlib import asynccontextmanager, suppress

from board.cards import RequestState, State
from board.errors import FleetError, Refused
from board.events import Notice
from board.store.facts import Pushed
from fleet.delivery.forges import ForgeRequest
from fleet.delivery.forges.location import Location
from fleet.delivery.pull_requests import joint, markers
from fleet.delivery.pull_requests.session import Session, Synced, update_record
from fleet.git import request_branch
from fleet.merge import pushed_work
from fleet.merge.merged_anyway import notice_merges
from fleet.merge.stack import Stack
from fleet.runner.landing_parts import LandingParts

_SENT_BACK = "This version was sent back, and is being reworked. Please do not merge it yet."
_REWORK = "fleet run; fleet sync"


async def retract(parts: LandingParts) -> dict[str, str]:
    """Returns a warning for each card that it fails for. The caller holds `one_at_a_time`."""
    bases = {record.base for record in (await pushed_work.unwanted(parts.store)).values()}
    for stack in {await parts.stacks.named(name) for name in bases}:
        await _look_for_merges(parts, stack)
        records = await _unwanted(parts, stack)
        for group in {each.group for each in records.values() if each.is_joint}:
            together = {
                k: each for k, each in records.items() if each.is_joint and each.group == group
            }
            async with (
                _keeping_problems(parts, together),
                joint.opened(parts, stack, group) as request,
            ):
                await request.retract(together)
        if apart := {key: each for key, each in records.items() if not each.is_joint}:
            async with _keeping_problems(parts, apart), Session.open(parts, stack, Synced()) as on:
                for key, record in apart.items():
                    async with _keeping_problems(parts, {key: record}):
                        await _retract_own(on, key, record)
    left = (await pushed_work.unwanted(parts.store)).values()
    return {record.card: pushed_work.warning(record) for record in left if record.problem}


async def _unwanted(parts: LandingParts, stack: Stack) -> dict[str, Pushed]:
    records = await pushed_work.unwanted(parts.store)
    return {key: each for key, each in records.items() if stack.base.is_named(each.base)}


@asynccontextmanager
async def _keeping_problems(
    parts: LandingParts, records: Mapping[str, Pushed]
) -> AsyncIterator[None]:
    try:
        yield
    except FleetError as error:
        step = "fleet pr" if isinstance(error, joint.NeedsWholePush) else Pushed.SYNC
        async with parts.store.write() as tx:
            left = {k: each for k, each in (await pushed_work.unwanted(tx)).items() if k in records}
            problem = parts.redactor.redact(error.cause)
            await pushed_work.update(tx, left, problem=problem, next_step=step)


async def _look_for_merges(parts: LandingParts, stack: Stack) -> None:
    """Find out whether it is too late. The remote need not have the base at all."""
    base, records = stack.base, await _unwanted(parts, stack)
    with suppress(FleetError):
        upstream = (await Location.of(parts.config.forge, base)).upstream
        tip = await upstream.fetch_target(base.branch)
        parents = [f"{each.commit}^" for each in records.values()]
        since = await base.repository.git("merge-base", "--octopus", tip, *parents)
        if await notice_merges(parts.store, base, tip, await base.repository.log(tip, f"^{since}")):
            await base.note_merged(tip)


async def _retract_own(session: Session, key: str, record: Pushed) -> None:
    """Close the card's pull request. One that is to get a new version keeps its review."""
    card = await pushed_work.card_of(session.store, record)
    goes_on = card and card.state is not State.CANCELLED
    if goes_on and record.next_step == _REWORK:
        return
    request = await _open_request(session, record)
    if request and goes_on:
        if key not in markers.answered(await session.forge.comments(request), session.me):
            await session.forge.comment(request, markers.marked(_SENT_BACK, [key]))
    elif request:
        await session.forge.close(request)
    async with session.store.write() as tx:
        if key not in await pushed_work.unwanted(tx):
            return
        if request and goes_on:
            await pushed_work.update(tx, {key: record}, problem="", next_step=_REWORK)
            return
        await pushed_work.update(tx, {key: record}, is_offered=False)
        if request:
            await tx.record(Notice(f"Closed {request.url}.", card=record.card))
        if request and card:
            await update_record(tx, card, state=RequestState.CLOSED)


async def _open_request(session: Session, record: Pushed) -> ForgeRequest | None:
    if record.number:
        found = await session.forge.requests([record.number])
        request = next((each for each in found if each.number == record.number), None)
    else:
        request = await session.forge.find(f"{request_branch.folder_of(session.me)}/{record.card}")
    if request and request.state is RequestState.MERGED:  # perhaps only a moment ago
        await _look_for_merges(session.parts, session.stack)
    if not (request and request.state is RequestState.OPEN):
        return None
    if request.author != session.me:
        raise Refused(f"{request.author} opened it, so use that login, or close it yourself.")
    return request
