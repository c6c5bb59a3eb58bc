"""Time-outs that leave out the time for which this process was suspended.

The system's clock goes on under Ctrl-Z, and on some systems while a laptop sleeps. So a countdown
reads it often, and takes a long gap between two readings for a suspension.
"""

import asyncio
import math
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

_TICK_SECONDS = 0.25
_LONGEST_GAP_SECONDS = 1.0


class Countdown:
    def __init__(self, seconds: float | None) -> None:
        self._seconds = math.inf if seconds is None else seconds
        self._elapsed = 0.0
        self._holds = 0
        self._last_reading = time.monotonic()

    @asynccontextmanager
    async def running(self) -> AsyncIterator[None]:
        """Raises TimeoutError once the time is up."""
        loop = asyncio.get_running_loop()
        timer: asyncio.TimerHandle

        def tick() -> None:
            nonlocal timer
            if (left := self._seconds - self.elapsed()) <= 0:
                timeout.reschedule(loop.time())
            else:
                delay = _TICK_SECONDS if self._holds else min(left, _TICK_SECONDS)
                timer = loop.call_later(delay, tick)

        async with asyncio.timeout(None) as timeout:
            timer = loop.call_later(min(self._seconds, _TICK_SECONDS), tick)
            try:
                yield
            finally:
                timer.cancel()

    def elapsed(self) -> float:
        before, self._last_reading = self._last_reading, time.monotonic()
        if not self._holds:
            self._elapsed += min(self._last_reading - before, _LONGEST_GAP_SECONDS)
        return self._elapsed

    def restart(self) -> None:
        self.elapsed()
        self._elapsed = 0.0

    def hold(self) -> None:
        """No time counts until each `hold` has had its `release`."""
        self.elapsed()
        self._holds += 1

    def release(self) -> None:
        self.elapsed()
        self._holds -= 1
