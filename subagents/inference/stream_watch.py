"""Shows a reply as it streams, and cuts a stream that stalls or never ends."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import ExitStack, asynccontextmanager

from subagents.clock import waiting
from subagents.inference.failures import BrokenReply, Stalled
from subagents.model import LiveOutput

# A request may sit in a queue, in prefill or in a hidden thought for long, and show nothing.
FIRST_TEXT_SECONDS = 1800
REPLY_SECONDS = 2 * 3600
MIN_REPLY_CHARS = 500_000

_CHARS_PER_TOKEN = 16  # four times what real text has
_TICK_SECONDS = 1.0
_SILENT_WORK_SECONDS = 2  # a longer silence is the server's time, not the agent's


class StreamWatch:
    """Counts ticks and never reads the clock, so time for which fleet is suspended is left out."""

    def __init__(self, live_output: LiveOutput, max_tokens: int, stall_seconds: float) -> None:
        # An API sets this during a thought that the server may not show.
        self.is_thinking = False
        self._live_output = live_output
        self._max_chars = max(max_tokens * _CHARS_PER_TOKEN, MIN_REPLY_CHARS)
        self._stall_seconds = stall_seconds
        self.chars = 0
        self._seconds = self._silent_seconds = 0.0
        self._not_working = ExitStack()
        self._is_working = True

    def add(self, text: str) -> None:
        """Only text counts as progress. A stuck server may still send empty chunks."""
        if not text:
            return
        self.chars += len(text)
        if self.chars > self._max_chars:
            raise BrokenReply(f"its reply ran past {self._max_chars:,} characters")
        self._silent_seconds = 0
        if not self._is_working:
            self._not_working.close()
            self._is_working = True
        self._live_output.add(text)

    @asynccontextmanager
    async def running(self) -> AsyncIterator[None]:
        loop, step = asyncio.get_running_loop(), min(_TICK_SECONDS, self._stall_seconds)
        timer: asyncio.TimerHandle

        def tick() -> None:
            nonlocal timer
            self._count(step)
            if self._overdue():
                timeout.reschedule(loop.time())
            else:
                timer = loop.call_later(step, tick)

        self._live_output.clear()
        self._stop_work_clock()
        try:
            async with asyncio.timeout(None) as timeout:
                timer = loop.call_later(step, tick)
                yield
        except TimeoutError:
            raise Stalled(self._overdue() or "it timed out") from None
        finally:
            timer.cancel()
            self._not_working.close()

    def _count(self, seconds: float) -> None:
        self._seconds += seconds
        self._silent_seconds += seconds
        if self._silent_seconds >= _SILENT_WORK_SECONDS:
            self._stop_work_clock()

    def _overdue(self) -> str | None:
        limit = self._stall_seconds
        if self.is_thinking or not self.chars:
            limit = max(limit, FIRST_TEXT_SECONDS)
        if self._silent_seconds > limit:
            return f"it sent nothing for {limit:g} s"
        if self._seconds > REPLY_SECONDS:
            return f"its reply had not ended after {REPLY_SECONDS:g} s"
        return None

    def _stop_work_clock(self) -> None:
        if self._is_working:
            self._not_working.enter_context(waiting())
            self._is_working = False
