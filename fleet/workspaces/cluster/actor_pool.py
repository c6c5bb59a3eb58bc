"""A run's actors. One takes seconds to start, so each serves one workspace after another."""

import asyncio
import time
from collections import deque
from collections.abc import AsyncIterator, Callable, Coroutine
from contextlib import asynccontextmanager
from dataclasses import dataclass, field

from board.concurrency import uninterruptible
from fleet.workspaces.cluster.actor import Actor

# After this, an idle one leaves, so that an autoscaler can let its node go.
IDLE_SECONDS = 60


class NoRoom(Exception):
    pass


@dataclass
class ActorPool:
    recruit: Callable[[], Coroutine[None, None, Actor]]
    # Seconds to wait for an actor, while none is at work that could come free.
    patience: float
    _at_work: int = 0
    _last_at_work: float = 0
    _idle: dict[Actor, asyncio.TimerHandle] = field(default_factory=dict)
    _waiting: deque[asyncio.Future[Actor]] = field(default_factory=deque)
    _recruiting: list[asyncio.Task[Actor]] = field(default_factory=list)
    _tasks: set[asyncio.Task[object]] = field(default_factory=set)

    @asynccontextmanager
    async def lend(self, *, first_in_line: bool) -> AsyncIterator[Actor]:
        actor = self._take_idle() or await self._wait_for_one(first_in_line)
        self._at_work += 1
        try:
            yield actor
        finally:
            self._at_work, self._last_at_work = self._at_work - 1, time.monotonic()
            self._offer(actor)

    async def aclose(self) -> None:
        while self._tasks or self._idle:
            for actor in list(self._idle):
                self._dismiss(actor)
            await uninterruptible(asyncio.wait(self._tasks))

    def _take_idle(self) -> Actor | None:
        for actor in reversed(self._idle):
            if actor.is_alive:
                self._idle.pop(actor).cancel()
                return actor
        return None

    async def _wait_for_one(self, first_in_line: bool) -> Actor:
        """Whichever comes first: a new one, or one that another has done with."""
        turn: asyncio.Future[Actor] = asyncio.get_running_loop().create_future()
        self._waiting.insert(0 if first_in_line else len(self._waiting), turn)
        self._recruiting.append(task := asyncio.create_task(self.recruit()))
        self._keep(task).add_done_callback(lambda _: self._recruited(task))
        try:
            while not (await asyncio.wait([turn], timeout=self.patience))[0]:
                if not self._at_work and time.monotonic() - self._last_at_work >= self.patience:
                    raise NoRoom
            return turn.result()
        except BaseException:
            if not turn.done():
                self._waiting.remove(turn)
            elif not turn.exception():
                self._offer(turn.result())
            raise
        finally:
            while len(self._recruiting) > len(self._waiting):
                self._recruiting.pop().cancel()

    def _recruited(self, task: asyncio.Task[Actor]) -> None:
        was_wanted = task in self._recruiting
        if was_wanted:
            self._recruiting.remove(task)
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
            self._idle[actor] = asyncio.get_running_loop().call_later(seconds, self._dismiss, actor)

    def _dismiss(self, actor: Actor) -> None:
        self._idle.pop(actor).cancel()
        self._keep(asyncio.create_task(actor.retire()))

    def _keep(self, task: asyncio.Task[object]) -> asyncio.Task[object]:
        self._tasks.add(task)
        task.add_done_callback(self._tasks.discard)
        return task
