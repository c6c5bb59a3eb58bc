"""One actor, as the runner sees it: calls to its `Node`, and its death."""

import asyncio
import itertools
from collections.abc import AsyncIterator, Awaitable, Callable, Coroutine
from contextlib import asynccontextmanager, suppress
from typing import Any, Concatenate, ParamSpec, Self, TypeVar, cast

import ray
from ray.exceptions import RayTaskError

from board.concurrency import uninterruptible, with_timeout
from board.errors import EnvironmentProblem, FleetError
from fleet.workspaces import WorkspaceLost
from fleet.workspaces.cluster.connection import RayConnection, last_words
from fleet.workspaces.cluster.futures import remotely, unblocked
from fleet.workspaces.cluster.node import Node, Raised

_Result = TypeVar("_Result")
_Arguments = ParamSpec("_Arguments")
_SECONDS_TO_LEAVE = 60


class Actor:
    def __init__(self, handle: Any) -> None:
        self.node_id = self.address = ""
        self._handle = handle
        self._numbers = itertools.count()
        self._death: asyncio.Future[str] = asyncio.get_running_loop().create_future()
        self._watcher = asyncio.create_task(self._watch())

    @classmethod
    async def place(cls, connection: RayConnection) -> Self:
        """Returns once the cluster has found room for it."""
        actor = cls(await connection.new_actor())
        try:
            identity, actor.node_id, actor.address = await actor._send("greet")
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
        """To cancel this is to cancel the call on the node."""
        number = next(self._numbers)
        try:
            answer = await self._send("call", number, method.__name__, *args)
        except asyncio.CancelledError:
            with suppress(FleetError):
                await self.or_kill(self._send("abort", number), _SECONDS_TO_LEAVE)
            raise
        if isinstance(answer, Raised):
            error = answer.error
            raise type(error)(f"On the node {self.address}: {error.cause}", error.fix)
        return cast(_Result, answer)

    async def or_kill(self, work: Coroutine[Any, Any, _Result], seconds: float) -> _Result:
        """See the work to its end, even when cancelled. An actor that takes too long is lost."""

        async def in_time() -> _Result:
            task = asyncio.create_task(work)
            if not (await asyncio.wait([task], timeout=seconds))[0]:
                await self.kill()
            return await task

        return await uninterruptible(in_time())

    @asynccontextmanager
    async def while_alive(self) -> AsyncIterator[None]:
        """Cut the block short at its death, even one that is waiting for a model."""

        def cut_short(_: object) -> None:
            if not left:
                deadline.reschedule(0)

        left = False
        try:
            async with asyncio.timeout(None) as deadline:
                self._death.add_done_callback(cut_short)
                yield
        except TimeoutError:
            if not deadline.expired():
                raise
            raise self._loss() from None
        finally:
            left = True
            self._death.remove_done_callback(cut_short)

    async def retire(self) -> None:
        with suppress(FleetError):
            await self.or_kill(self.call(Node.stop), _SECONDS_TO_LEAVE)
        await self.kill()

    async def kill(self) -> None:
        self._die("It was ended.")
        with suppress(Exception):  # whatever a connection that has dropped raises
            await with_timeout(_SECONDS_TO_LEAVE, unblocked(lambda: ray.kill(self._handle)))

    async def _watch(self) -> None:
        with suppress(FleetError):
            await self._send("outlive")

    async def _send(self, method: str, *args: object) -> Any:
        if not self.is_alive:
            raise self._loss()
        sending = asyncio.create_task(self._ask(method, args))
        try:
            either: list[asyncio.Future[Any]] = [sending, self._death]
            await asyncio.wait(either, return_when=asyncio.FIRST_COMPLETED)
        finally:
            sending.cancel()
        if not self.is_alive:
            raise self._loss()
        return sending.result()

    async def _ask(self, method: str, args: tuple[object, ...]) -> object:
        try:
            return await remotely(getattr(self._handle, method), *args)
        except RayTaskError as error:
            fix = "Check that fleet works there, with all that it depends on."
            return Raised(EnvironmentProblem(f"Fleet failed: {last_words(error)}", fix))
        except Exception as error:  # Ray Client raises the bare class
            self._die(last_words(error))
            return None

    def _die(self, why: str) -> None:
        if self.is_alive:
            self._death.set_result(why)

    def _loss(self) -> WorkspaceLost:
        where = f" on the node {self.address}" if self.address else ""
        return WorkspaceLost(f"its workspace{where} was lost", f"Ray says: {self._death.result()}")
