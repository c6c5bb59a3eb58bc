"""Whose check runs now. `checks.parallel` run at once, and the others wait in line.

A check that may be needed later can run ahead, in a slot that no one wants. It is cancelled as soon
as someone does, unless its result is wanted by then.
"""

import asyncio
from collections import Counter
from collections.abc import AsyncIterator, Callable, Coroutine, Hashable, Iterable, Iterator
from contextlib import asynccontextmanager, contextmanager
from weakref import WeakValueDictionary

from board.concurrency import uninterruptible
from board.early_starts import SLOW_SECONDS


class Turns:
    def __init__(self, slots: int, on_change: Callable[[], None]) -> None:
        """`on_change` is called when a check ends or proves slow."""
        self.slots = slots
        # Goes up at each such call.
        self.version = 0
        self.proved_slow = asyncio.Event()
        # How long the latest slow check took.
        self.slow_seconds = SLOW_SECONDS
        self._on_change = on_change
        self._semaphore = asyncio.Semaphore(slots)
        # The tasks that have a slot or wait for one.
        self._takers: set[asyncio.Task[object] | None] = set()
        # Oldest first.
        self._ahead: dict[Hashable, asyncio.Task[None]] = {}
        self._locks = WeakValueDictionary[Hashable, asyncio.Lock]()
        self._awaited = Counter[Hashable]()

    @property
    def free(self) -> int:
        """Negative while checks wait."""
        tasks = self._takers | {*self._ahead.values()}
        return self.slots - sum(not (task and task.cancelling()) for task in tasks)

    @asynccontextmanager
    async def turn(self) -> AsyncIterator[None]:
        self._takers.add(task := asyncio.current_task())
        for key, ahead in reversed(self._ahead.items()):
            if self.free < 0 and not self._awaited[key] and not ahead.cancelling():
                ahead.cancel()
        try:
            async with self._semaphore:
                yield
        finally:
            self._takers.discard(task)
            self.changed()

    async def wait_in_line(self) -> None:
        """Return once all the checks that are now waiting for a turn have started."""
        if len(self._takers - {*self._ahead.values()}) >= self.slots:
            async with self._semaphore:
                pass

    @asynccontextmanager
    async def alone(self, key: Hashable) -> AsyncIterator[None]:
        """Wait for any run with this key, which may leave nothing to do."""
        lock, is_other = self._locks.setdefault(key, asyncio.Lock()), not self.is_own(key)
        self._awaited[key] += is_other
        try:
            async with lock:
                yield
        finally:
            self._awaited -= Counter({key: int(is_other)})

    def run_ahead(self, key: Hashable, run: Callable[[], Coroutine[None, None, None]]) -> bool:
        """Start the run if a slot is free. Whoever needs its result will meet any error again."""
        if starts := self.free > 0 and not self.is_running(key):
            self._ahead[key] = task = asyncio.create_task(run())
            task.add_done_callback(lambda _: self._ended(key))
        return starts

    def is_running(self, key: Hashable) -> bool:
        return key in self._ahead or self._awaited[key] > 0

    def is_own(self, key: Hashable) -> bool:
        """Whether the current task is the run ahead with this key."""
        return self._ahead.get(key) is asyncio.current_task()

    async def stop_ahead(self, keys: Iterable[Hashable], *, even_if_awaited: bool) -> None:
        wanted = () if even_if_awaited else +self._awaited
        tasks = [self._ahead[key] for key in keys if key in self._ahead and key not in wanted]
        for task in tasks:
            if not task.cancelling():
                task.cancel()
        await uninterruptible(asyncio.gather(*tasks, return_exceptions=True))

    @contextmanager
    def timed(self) -> Iterator[None]:
        """Learn from the checks in the block whether checks are slow."""
        loop = asyncio.get_running_loop()
        began, timer = loop.time(), loop.call_later(SLOW_SECONDS, self._prove_slow)
        try:
            yield
        finally:
            timer.cancel()
        if (seconds := loop.time() - began) > SLOW_SECONDS:
            self.slow_seconds = seconds

    def changed(self) -> None:
        self.version += 1
        self._on_change()

    def _prove_slow(self) -> None:
        self.proved_slow.set()
        self.changed()

    def _ended(self, key: Hashable) -> None:
        if not (task := self._ahead.pop(key)).cancelled():
            task.exception()
        self.changed()
