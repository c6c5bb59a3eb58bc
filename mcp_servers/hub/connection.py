"""A connection to one MCP server, which starts on demand and restarts after it dies."""

import asyncio
import shlex
from collections.abc import Awaitable, Callable, Coroutine
from contextlib import AbstractAsyncContextManager, suppress
from typing import Any, Self, TypeVar

import httpx2
from mcp import Client
from mcp.client.oauth import AuthorizationRequiredError, OAuthError
from mcp.server import Server
from mcp.server.mcpserver import MCPServer
from mcp.shared.exceptions import ConnectionClosedError, SessionNotFoundError

from board.concurrency import uninterruptible, with_timeout
from board.countdown import Countdown

Connect = Callable[[], AbstractAsyncContextManager[Client]]
OnProgress = Callable[..., Coroutine[Any, Any, None]]
_Result = TypeVar("_Result")
_Request = Callable[[Client, OnProgress | None], Awaitable[_Result]]

_MIN_START_SECONDS = 30  # `npx` and `uvx` may have to fetch the server first
_LIVENESS_SECONDS = 5


class ServerFailure(Exception):
    """A server did not start, did not answer in time, or died."""


class OverLimit(Exception):
    """Raised as a client closes, if its server was stopped for what it took of the machine."""


class _SessionExpired(ServerFailure):
    pass


class Connection:
    def __init__(
        self,
        name: str,
        connect: Connect,
        timeout: float | None = None,
        max_timeout: float | None = None,
    ) -> None:
        self.name = name
        self._connect = connect
        self._timeout = timeout
        self._max_timeout = max_timeout or (timeout and 10 * timeout)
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
        if session.unauthorized:
            raise self._needs_login(session.unauthorized)
        if session.client is None:
            raise ServerFailure(f"The MCP server {self.name!r} did not start: {session.failure}")
        return session

    async def use(self, request: Callable[[Client], Awaitable[_Result]]) -> _Result:
        return await self.call(lambda client, _: request(client))

    async def call(self, request: _Request[_Result]) -> _Result:
        """The request is given a function to report progress to, which extends its time."""
        # A server that has lost the session has not run the request, so it is safe to repeat.
        with suppress(_SessionExpired):
            return await self._call(request)
        return await self._call(request)

    async def _call(self, request: _Request[_Result]) -> _Result:
        session, quiet = await self._started(), Countdown(self._timeout)
        assert session.client is not None

        async def on_progress(*_: object) -> None:
            quiet.restart()

        try:
            async with quiet.running(), Countdown(self._max_timeout).running():
                return await request(session.client, on_progress if self._timeout else None)
        except TimeoutError:
            raise await self._timed_out(session, quiet) from None
        except AuthorizationRequiredError as error:
            raise self._needs_login(error) from None
        except (ConnectionClosedError, SessionNotFoundError) as error:
            await session.end()
            raise (_SessionExpired if isinstance(error, SessionNotFoundError) else ServerFailure)(
                f"The MCP server {self.name!r} stopped, and the call's outcome is unknown. "
                f"It starts again at the next call. {session.over_limit}".strip()
            ) from None
        except (OAuthError, RuntimeError, ValueError, httpx2.HTTPError) as error:
            raise ServerFailure(
                f"The MCP server {self.name!r} gave no usable answer: {str(error)[:2000]}"
            ) from error

    async def _timed_out(self, session: "_Session", quiet: Countdown) -> ServerFailure:
        assert self._timeout
        seconds = self._timeout if quiet.elapsed() >= self._timeout else self._max_timeout
        said = (
            f"The MCP server {self.name!r} did not answer within {seconds:g} s, "
            "so the call timed out. Its outcome is unknown."
        )
        if await session.answers(min(self._timeout, _LIVENESS_SECONDS)):
            return ServerFailure(said)
        await session.end()
        return ServerFailure(f"{said} The server had hung, and starts again at the next call.")

    def _needs_login(self, error: AuthorizationRequiredError) -> ServerFailure:
        wanted, otherwise = "a login (HTTP 401)", "correct the key in its headers"
        if error.challenge and error.challenge.insufficient_scope:
            wanted = f"the scope {' '.join(error.challenge.scopes)!r:.200} (HTTP 403)"
            otherwise = "give that scope to the key or client in its settings"
        return ServerFailure(
            f"The MCP server {self.name!r} wants {wanted}. A person has to run "
            f"`fleet mcp login {shlex.quote(self.name)}`, or {otherwise}."
        )

    async def close(self) -> None:
        if self._session:
            await self._session.end()


class _Session:
    """A task that owns a client. The SDK's cancel scopes need one task to open and close it."""

    def __init__(self, connect: Connect, start_timeout: float) -> None:
        self.client: Client | None = None
        self.failure = "it was stopped"
        self.unauthorized: AuthorizationRequiredError | None = None
        self.over_limit = ""
        self.started_or_failed = asyncio.Event()
        self._ending = asyncio.Event()
        self._task = asyncio.create_task(self._run(connect, start_timeout))
        self._task.add_done_callback(lambda _: self.started_or_failed.set())

    @property
    def ended(self) -> bool:
        return self._ending.is_set() or self._task.done()

    async def answers(self, seconds: float) -> bool:
        """Every revision of the protocol can list tools. The latest has no ping."""
        assert self.client is not None
        try:
            return await with_timeout(seconds, self.client.list_tools()) is not None
        except Exception as error:  # to refuse is to answer
            return not isinstance(error, ConnectionClosedError)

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
        except OverLimit as error:
            self.over_limit = str(error)
        except TimeoutError as error:
            self.failure = f"no answer within {start_timeout:g} s{_notes(error.__cause__)}"
        except Exception as error:  # a third-party server can make the SDK raise anything
            if isinstance(cause := first_cause(error), AuthorizationRequiredError):
                self.unauthorized = cause
            self.failure = f"{cause}{_notes(error)}"


def first_cause(error: BaseException) -> BaseException:
    return first_cause(error.exceptions[0]) if isinstance(error, BaseExceptionGroup) else error


def _notes(error: BaseException | None) -> str:
    return "".join(f"\n{note}" for note in getattr(error, "__notes__", ()))
