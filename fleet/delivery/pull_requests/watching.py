"""Keeps the board and the forge in step, under `fleet run --watch`."""

import asyncio

from board.concurrency import with_timeout
from board.errors import FleetError
from board.events import CardApproved, CardBlocked, CardCancelled, CardFailed, CardHeld, CardLanded
from board.store.watching import listening
from fleet.delivery.forges.http import RateLimited
from fleet.delivery.pull_requests.sync import stacks_with_requests, sync
from fleet.merge import pushed_work
from fleet.runner.landing_parts import LandingParts

# After one of these, the forge has something to hear before the next poll.
_NEWS = {
    kind.type
    for kind in (CardLanded, CardApproved, CardFailed, CardBlocked, CardHeld, CardCancelled)
}


async def keep_in_sync(parts: LandingParts) -> None:
    """Runs until it is cancelled. A problem is reported once, and does not stop the run."""
    reported: set[str] = set()
    while True:
        since, problems = await parts.store.last_event_id(), set[str]()
        try:
            problems = await _sync(parts)
        except RateLimited as limit:
            await parts.notices.post(limit.cause)
            await asyncio.sleep(limit.seconds)
        except FleetError as error:
            problems = {f"Cannot sync with the forge. {error}"}
        await parts.notices.post(*sorted(problems - reported))
        reported = problems
        await with_timeout(parts.config.forge.poll, _news(parts, since))


async def _sync(parts: LandingParts) -> set[str]:
    """Returns the problems with single cards."""
    has_work = await stacks_with_requests(parts) or await pushed_work.unwanted(parts.store)
    if not (parts.config.forge.label or has_work):
        return set()
    report = await sync(parts)
    return {f"{name}: {why}" for name, why in (report.waiting | report.failed).items()}


async def _news(parts: LandingParts, since: int) -> None:
    with listening(parts.store) as changed:
        while True:
            changed.clear()
            since, changes = await parts.store.card_changes(since)
            if any(kind in _NEWS for kind, _ in changes):
                return
            await changed.wait()
