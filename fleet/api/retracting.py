"""After a card is taken back: mends the pull request that has it, and says how that went."""

from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager

from board.errors import FleetError
from board.events import Notice
from fleet.api.open_board import OpenBoard
from fleet.merge import pushed_work


async def retract(fleet: OpenBoard) -> None:
    """The card is taken back whether or not the remote can be reached, so this does not fail."""
    if not await pushed_work.unwanted(fleet.store):
        return
    from fleet.delivery.pull_requests import destination, retracting  # slow to load

    try:
        async with fleet.stacks(beside_a_run=True) as parts, destination.one_at_a_time(parts):
            await retracting.retract(parts)
    except FleetError as error:
        async with fleet.store.write() as tx:
            await pushed_work.update(tx, await pushed_work.unwanted(tx), problem=error.cause)


@asynccontextmanager
async def reporting(fleet: OpenBoard, tell: Callable[[str], object]) -> AsyncIterator[None]:
    """After the block, tell what it did to pull requests, and what they should not still have."""
    since = await fleet.store.last_event_id()
    try:
        yield
    finally:
        for event in await fleet.store.events(since):
            if isinstance(event, Notice) and event.card:
                tell(event.text)
        for record in (await pushed_work.unwanted(fleet.store)).values():
            tell(pushed_work.warning(record))
