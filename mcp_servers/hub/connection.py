"""A connection to one MCP server, which starts on demand and restarts after it dies."""

import asyncio
import re
from collections.abc import Awaitable, Callable
from contextlib import AbstractAsyncContextManager
from typing import Any, Self, TypeVar

from mcp import Client
from mcp.server import Server
from mcp.server.mcpserver import MCPServer
from mcp.shared.exceptions import ConnectionClosedError, MCPError

from board.concurrency import uninterruptible
from board.countdown import Countdown

Connect = Callable[[], AbstractAsyncContextManager[Client]]
_Result = TypeVar("_Result")

# What an HTTP server says about a session from before its restart.
_UNKNOWN_SESSION = re.compile(
    r"session (not found|terminated|expired)|valid session", re.IGNORECASE
)
_MIN_START_SECONDS = 30  # `npx` and `uvx` may have to fetch the server first


class ServerFailure(Exception):
    """A server did not start, did not answer in time, or died."""


class Connection:
    def __init__(self, name: str, connect: Connect, timeout: float | None = None) -> None:
        self.name = name
        self._connect = connect
        self._timeout = timeout
        self._session: _Session | None = None

    @classmethod
    def in_process(cls, name: str, build: Callable[[], MCPServer | Server[Any]]) -> Self:
        return cls(name, lambda: Client(build(), validate_tool_results=False, cache=None))

    async def _started(self) -> "_Session":
        if self._session is None or self._session.ended:
            start_timeout = max(self._timeout or 0, _MIN_START_SECONDS)
            self._session = _Session(self._connect, start_timeout)
        session = self._session
        await session.started_or_failed.wait()
        if session.client is None:
            raise ServerFailure(f"The MCP server {self.name!r} did not start: {session.failure}")
        return session

    async def use(self, request: Callable[[Client], Awaitable[_Result]]) -> _Result:
        session = await self._started()
        assert session.client is not None
        try:
            async with Countdown(self._timeout).running():
                return await request(session.client)
        except TimeoutError:
            raise ServerFailure(
                f"The MCP server {self.name!r} did not answer within {self._timeout:g} s, "
                "so the call timed out. Its outcome is unknown."
            ) from None
        except MCPError as error:
            if not (
                isinstance(error, ConnectionClosedError) or _UNKNOWN_SESSION.search(str(error))
            ):
                raise
            await session.end()
            raise ServerFailure(
                f"The MCP server {self.name!r} stopped, and the call's outcome is unknown. "
                "It starts again at the next call."
            ) from None

    async def close(self) -> None:
        if self._session:
            await self._session.end()


class _Session:
    """A task that owns a client. The SDK's cancel scopes need one task to open and close it."""

    def __init__(self, connect: Connect, start_timeout: float) -> None:
        self.client: Client | None = None
        self.failure = "it was stopped"
        self.started_or_failed = asyncio.Event()
        self._ending = asyncio.Event()
        self._task = asyncio.create_task(self._run(connect, start_timeout))
        self._task.add_done_callback(lambda _: self.started_or_failed.set())

    @property
    def ended(self) -> bool:
        return self._ending.is_set() or self._task.done()

    async def end(self) -> None:
        if not self.started_or_failed.is_set():
            self._task.cancel()
        self._ending.set()
        await uninterruptible(asyncio.wait([self._task]))

    async def _run(self, connect: Connect, start_timeout: float) -> None:
        try:
            async with asyncio.timeout(start_timeout) as starting, connect() as self.client:
                starting.reschedule(None)
                self.started_or_failed.set()
                await self._ending.wait()
        except TimeoutError as error:
            self.failure = f"no answer within {start_timeout:g} s{_notes(error.__cause__)}"
        except Exception as error:  # a third-party server can make the SDK raise anything
            self.failure = f"{first_cause(error)}{_notes(error)}"


def first_cause(error: BaseException) -> BaseException:
    return first_cause(error.exceptions[0]) if isinstance(error, BaseExceptionGroup) else error


def _notes(error: BaseException | None) -> str:
    return "".join(f"\n{note}" for note in getattr(error, "__notes__", ()))
