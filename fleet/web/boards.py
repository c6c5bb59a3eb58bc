"""One repository's board, as the server follows it for all the pages that are open."""

import asyncio
import time
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass, field

from board.concurrency import alongside
from board.errors import FleetError
from board.events import Notice
from fleet.api import Fleet, morning
from fleet.api.live_board import LiveBoard
from fleet.web.planner import Planner
from fleet.web.receipts import Receipts

_SECONDS_BETWEEN_READS = 0.05


@dataclass
class Board:
    # Its name in addresses.
    name: str
    # Its name on the screen.
    label: str
    fleet: Fleet
    on_change: Callable[[], None]
    # Why it could not be read the last time.
    problem: str | None = None
    has_failing_base: bool = False
    # Goes up whenever the board may have changed, which makes the page fetch its views again.
    revision: int = field(default_factory=lambda: int(time.time() * 1000))
    editing: asyncio.Lock = field(default_factory=asyncio.Lock)
    # What has gone wrong in the run that is going, since a model last replied.
    trouble: list[Notice] = field(default_factory=list)

    def __post_init__(self) -> None:
        self.live = LiveBoard(self.fleet)
        self.receipts = Receipts(self.fleet)
        self.planner = Planner(self.fleet, self.on_change)

    @asynccontextmanager
    async def followed(self) -> AsyncIterator[None]:
        await self.refresh()
        if self.live.run.pid:
            self.trouble = await morning.recent_trouble(self.fleet)
        async with alongside(self.live.follow(self.refresh, _SECONDS_BETWEEN_READS)):
            yield
            self.planner.cancel()

    async def refresh(self) -> None:
        try:
            news, self.problem = await self.live.refresh(), None
            trouble = morning.trouble_after(self.trouble, news)
            self.trouble = trouble if self.live.run.pid else []
            self.has_failing_base = await self.live.has_failing_base()
        except FleetError as error:
            self.problem = str(error)
        self.revision += 1
        self.on_change()


@dataclass
class ChangeSignal:
    """Wakes each page's stream when a board has changed."""

    count: int = 0
    is_closed: bool = False
    _next: asyncio.Event = field(default_factory=asyncio.Event)

    def announce(self) -> None:
        self.count += 1
        self._next.set()
        self._next = asyncio.Event()

    def close(self) -> None:
        self.is_closed = True
        self.announce()

    async def after(self, seen: int, seconds: float | None = None) -> None:
        with suppress(TimeoutError):
            if self.count == seen:
                await asyncio.wait_for(self._next.wait(), seconds)
