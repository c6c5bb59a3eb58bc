"""Measures an agent's working time, which leaves out waits for a server that is down or full."""

import asyncio
import time
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager, contextmanager
from contextvars import ContextVar

_current: ContextVar["WorkClock | None"] = ContextVar("clock", default=None)


class WorkClock:
    def __init__(self) -> None:
        self._waits = 0
        self._lap = self._left = self._since = 0.0
        self._timeout: asyncio.Timeout | None = None

    @asynccontextmanager
    async def running(self, seconds: float) -> AsyncIterator[None]:
        """Raises TimeoutError once the block has worked for this long."""
        self._left, self._since = seconds, time.monotonic()
        token = _current.set(self)
        try:
            async with asyncio.timeout(seconds) as self._timeout:
                yield
        finally:
            self._accumulate()
            self._timeout = None
            _current.reset(token)

    def lap(self) -> float:
        """The seconds worked since the previous call."""
        self._accumulate()
        lap, self._lap = self._lap, 0
        return lap

    def count_waits(self, change: int) -> None:
        self._accumulate()
        self._waits += change
        if self._timeout and not self._timeout.expired():
            deadline = asyncio.get_running_loop().time() + self._left
            self._timeout.reschedule(None if self._waits else deadline)

    def _accumulate(self) -> None:
        began, self._since = self._since, time.monotonic()
        if self._timeout and not self._waits:
            self._lap += self._since - began
            self._left -= self._since - began


@contextmanager
def waiting() -> Iterator[None]:
    """Stop the clock of the agent on whose behalf the block runs."""
    clock = _current.get() or WorkClock()
    clock.count_waits(+1)
    try:
        yield
    finally:
        clock.count_waits(-1)
