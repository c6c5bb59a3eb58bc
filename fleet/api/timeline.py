"""Reads the timeline of the latest run."""

import asyncio

from board.events import RunStarted
from fleet.api.open_board import OpenBoard
from fleet.reports.spans import Log
from fleet.reports.timeline import Timeline


async def last_timeline(fleet: OpenBoard) -> Timeline | None:
    """That of the latest run in which a card was worked on. Older events are not read."""
    cards = await fleet.store.cards()
    for run in reversed(await fleet.store.all_of(RunStarted)):
        log = Log(await fleet.store.events(run.id - 1, text=False), cards)
        if found := await asyncio.to_thread(Timeline.of_last_run, log):
            return found
    return None
