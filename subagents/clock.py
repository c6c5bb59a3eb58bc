"""Measures an agent's working time.

That leaves out waits for a server that is down or full, and time for which the runner is suspended.
"""

from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager, contextmanager
from contextvars import ContextVar

from board.countdown import Countdown

_current: ContextVar[Countdown | None] = ContextVar("countdown", default=None)


class WorkClock:
    def __init__(self) -> None:
        self._countdown: Countdown | None = None
        # The seconds worked in blocks that have ended, and the seconds that `lap` has returned.
        self._earlier = self._reported = 0.0

    @asynccontextmanager
    async def running(self, seconds: float) -> AsyncIterator[None]:
        """Raises TimeoutError once the block has worked for this long."""
        self._countdown = countdown = Countdown(seconds)
        token = _current.set(countdown)
        try:
            async with countdown.running():
                yield
        finally:
            self._earlier += countdown.elapsed()
            self._countdown = None
            _current.reset(token)

    def lap(self) -> float:
        """The seconds worked since the previous call."""
        before = self._reported
        self._reported = self._earlier + (self._countdown.elapsed() if self._countdown else 0)
        return self._reported - before


@contextmanager
def waiting() -> Iterator[None]:
    """Stop the clock of the agent on whose behalf the block runs."""
    countdown = _current.get() or Countdown(None)
    countdown.hold()
    try:
        yield
    finally:
        countdown.release()
