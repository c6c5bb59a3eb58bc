"""The runner's handle on one Ray actor. It calls the actor's `Node`, and notices if it dies."""

import asyncio
import itertools
from collections.abc import AsyncIterator, Awaitable, Callable, Coroutine
from contextlib import asynccontextmanager, suppress
from typing import Any, Concatenate, ParamSpec, Self, TypeVar, cast

import ray
from ray.exceptions import RayTaskError

from board.concurrency import in_daemon_thread, uninterruptible, with_timeout
from board.errors import EnvironmentProblem, FleetError
from fleet.workspaces import WorkspaceLost
from fleet.workspaces.cluster.connection import RayConnection, error_summary
from fleet.workspaces.cluster.futures import call_remote
from fleet.workspaces.cluster.node import Node, Raised

_Result = TypeVar("_Result")
_Arguments = ParamSpec("_Arguments")
_STOP_SECONDS = 60


class Actor:
    def __init__(self, handle: Any) -> None:
        self.node_id = self.address = ""
        self._handle = handle
        self._numbers = itertools.count()
        self._death: asyncio.Future[str] = asyncio.get_running_loop().create_future()
        self._watcher = asyncio.create_task(self._watch())

    @classmethod
    async def place(cls, connection: RayConnection) -> Self:
        """Create an actor, and wait until the cluster has scheduled it."""
        actor = cls(await connection.new_actor())
        try:
            identity, actor.node_id, actor.address = await actor._send("describe")
            connection.check(identity, actor.address)
        except BaseException:
            await uninterruptible(actor.kill())
            raise
        return actor

    @property
    def is_alive(self) -> bool:
        return not self._death.done()

    async def call(
        self,
        method: Callable[Concatenate[Node, _Arguments], Awaitable[_Result]],
        *args: _Arguments.args,
        **_: _Arguments.kwargs,
    ) -> _Result:
        """Call a method of the `Node`. Cancelling this also cancels the call on the node."""
        number = next(self._numbers)
        try:
            answer = await self._send("call", number, method.__name__, *args)
        except asyncio.CancelledError:
            with suppress(FleetError):
                await self.finish_or_kill(self._send("abort", number), _STOP_SECONDS)
            raise
        if isinstance(answer, Raised):
            error = answer.error
            raise type(error)(f"On the node {self.address}: {error.cause}", error.fix)
        return cast(_Result, answer)

    async def finish_or_kill(self, work: Coroutine[Any, Any, _Result], seconds: float) -> _Result:
        """Finish the work even if cancelled. Kill the actor if the work takes too long."""

        async def in_time() -> _Result:
            task = asyncio.create_task(work)
            if not (await asyncio.wait([task], timeout=seconds))[0]:
                await self.kill()
            return await task

        return await uninterruptible(in_time())

    @asynccontextmanager
    async def while_alive(self) -> AsyncIterator[None]:
        """Cancel the block if the actor dies, even while the block is waiting for a model."""

        def cancel_block(_: object) -> None:
            if not exited:
                deadline.reschedule(0)

        exited = False
        try:
            async with asyncio.timeout(None) as deadline:
                self._death.add_done_callback(cancel_block)
                yield
        except TimeoutError:
            if not deadline.expired():
                raise
            raise self._loss() from None
        finally:
            exited = True
            self._death.remove_done_callback(cancel_block)

    async def stop(self) -> None:
        with suppress(FleetError):
            await self.finish_or_kill(self.call(Node.stop), _STOP_SECONDS)
        await self.kill()

    async def kill(self) -> None:
        self._mark_dead("The actor was killed.")
        with suppress(Exception):  # a dropped connection can raise anything
            await with_timeout(_STOP_SECONDS, in_daemon_thread(lambda: ray.kill(self._handle)))

    async def _watch(self) -> None:
        with suppress(FleetError):
            await self._send("wait_forever")

    async def _send(self, method: str, *args: object) -> Any:
        if not self.is_alive:
            raise self._loss()
        sending = asyncio.create_task(self._request(method, args))
        try:
            either: list[asyncio.Future[Any]] = [sending, self._death]
            await asyncio.wait(either, return_when=asyncio.FIRST_COMPLETED)
        finally:
            sending.cancel()
        if not self.is_alive:
            raise self._loss()
        return sending.result()

    async def _request(self, method: str, args: tuple[object, ...]) -> object:
        try:
            return await call_remote(getattr(self._handle, method), *args)
        except RayTaskError as error:
            fix = "Check that fleet and its dependencies work on that node."
            return Raised(EnvironmentProblem(f"Fleet failed: {error_summary(error)}", fix))
        except Exception as error:  # Ray Client raises plain `Exception`
            self._mark_dead(error_summary(error))
            return None

    def _mark_dead(self, why: str) -> None:
        if self.is_alive:
            self._death.set_result(why)

    def _loss(self) -> WorkspaceLost:
        where = f" on the node {self.address}" if self.address else ""
        return WorkspaceLost(f"its workspace{where} was lost", f"Ray says: {self._death.result()}")
