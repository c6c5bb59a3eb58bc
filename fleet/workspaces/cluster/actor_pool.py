"""A run's actors. An actor takes seconds to start, so it is reused for later workspaces."""

import asyncio
import time
from collections import deque
from collections.abc import AsyncIterator, Callable, Coroutine
from contextlib import asynccontextmanager
from dataclasses import dataclass, field

from board.concurrency import uninterruptible
from fleet.workspaces.cluster.actor import Actor

# An actor that is idle this long is stopped, so that an autoscaler can release its node.
IDLE_SECONDS = 60


class NoCapacity(Exception):
    """The cluster did not schedule an actor in time."""


@dataclass
class ActorPool:
    start_actor: Callable[[], Coroutine[None, None, Actor]]
    # Seconds to wait for an actor. The time counts only while no busy actor could become free.
    timeout: float
    _busy: int = 0
    _last_busy: float = 0
    _idle: dict[Actor, asyncio.TimerHandle] = field(default_factory=dict)
    _waiting: deque[asyncio.Future[Actor]] = field(default_factory=deque)
    _starting: list[asyncio.Task[Actor]] = field(default_factory=list)
    _tasks: set[asyncio.Task[object]] = field(default_factory=set)

    @asynccontextmanager
    async def lend(self, *, first_in_line: bool) -> AsyncIterator[Actor]:
        actor = self._take_idle() or await self._wait_for_actor(first_in_line)
        self._busy += 1
        try:
            yield actor
        finally:
            self._busy, self._last_busy = self._busy - 1, time.monotonic()
            self._offer(actor)

    async def aclose(self) -> None:
        while self._tasks or self._idle:
            for actor in list(self._idle):
                self._stop_idle(actor)
            await uninterruptible(asyncio.wait(self._tasks))

    def _take_idle(self) -> Actor | None:
        for actor in reversed(self._idle):
            if actor.is_alive:
                self._idle.pop(actor).cancel()
                return actor
        return None

    async def _wait_for_actor(self, first_in_line: bool) -> Actor:
        """Wait for a new actor or a released one, whichever comes first."""
        waiter: asyncio.Future[Actor] = asyncio.get_running_loop().create_future()
        self._waiting.insert(0 if first_in_line else len(self._waiting), waiter)
        self._starting.append(task := asyncio.create_task(self.start_actor()))
        self._track(task).add_done_callback(lambda _: self._on_started(task))
        try:
            while not (await asyncio.wait([waiter], timeout=self.timeout))[0]:
                if not self._busy and time.monotonic() - self._last_busy >= self.timeout:
                    raise NoCapacity
            return waiter.result()
        except BaseException:
            if not waiter.done():
                self._waiting.remove(waiter)
            elif not waiter.exception():
                self._offer(waiter.result())
            raise
        finally:
            while len(self._starting) > len(self._waiting):
                self._starting.pop().cancel()

    def _on_started(self, task: asyncio.Task[Actor]) -> None:
        was_wanted = task in self._starting
        if was_wanted:
            self._starting.remove(task)
        if task.cancelled():
            return
        if not (error := task.exception()):
            self._offer(task.result())
        elif was_wanted and self._waiting:
            self._waiting.pop().set_exception(error)

    def _offer(self, actor: Actor) -> None:
        if self._waiting and actor.is_alive:
            self._waiting.popleft().set_result(actor)
        else:
            seconds = IDLE_SECONDS if actor.is_alive else 0
            self._idle[actor] = asyncio.get_running_loop().call_later(
                seconds, self._stop_idle, actor
            )

    def _stop_idle(self, actor: Actor) -> None:
        self._idle.pop(actor).cancel()
        self._track(asyncio.create_task(actor.stop()))

    def _track(self, task: asyncio.Task[object]) -> asyncio.Task[object]:
        self._tasks.add(task)
        task.add_done_callback(self._tasks.discard)
        return task
