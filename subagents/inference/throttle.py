"""Limits the requests in flight on a server whose slots share one cache."""

import asyncio
import math
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass

from subagents.clock import waiting
from subagents.inference.failures import CacheFull

_REPLIES_TO_GROW = 20  # an overflow costs every request in flight its prompt, so grow slowly


@dataclass(eq=False)
class _Slot:
    # The most requests that were in flight at once, while this one was.
    peak: int = 1


class Throttle:
    """Has no limit until the cache overflows. Unlike admission, it also holds with fixed `jobs`."""

    def __init__(self) -> None:
        self._limit = math.inf
        self._slots: set[_Slot] = set()
        self._freed = asyncio.Event()

    @asynccontextmanager
    async def slot(self) -> AsyncIterator[None]:
        with waiting():
            while len(self._slots) + 1 > self._limit:
                await self._freed.wait()
        self._slots.add(slot := _Slot())
        for each in self._slots:
            each.peak = max(each.peak, len(self._slots))
        try:
            yield
            self._limit += 1 / _REPLIES_TO_GROW
        except CacheFull as failure:
            failure.was_shared = slot.peak > 1
            self._limit = min(self._limit, max(slot.peak // 2, 1))
            raise
        finally:
            self._slots.remove(slot)
            self._freed.set()
            self._freed.clear()
