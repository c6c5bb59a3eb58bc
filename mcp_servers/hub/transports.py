"""Connecting to third-party MCP servers, over stdio, streamable HTTP or SSE."""

import logging
from collections.abc import AsyncIterator, Callable, Mapping, Sequence
from contextlib import AsyncExitStack, asynccontextmanager, suppress

import httpx2
from mcp import Client
from mcp.client import Transport
from mcp.client.oauth import AuthorizationRequiredError, Challenge
from mcp.client.sse import sse_client
from mcp.client.streamable_http import MCP_SESSION_ID, streamable_http_client
from mcp.shared.exceptions import ConnectionClosedError, MCPError

from mcp_servers.hub.connection import OverLimit, first_cause
from mcp_servers.hub.framing import Streams, messages_over
from mcp_servers.hub.listings import with_mended_listings
from mcp_servers.processes import Process, Program, Spawn
from mcp_servers.sandbox.limits import explanation_in

_MAX_EVENT_BYTES = 64 * 1024 * 1024
# The JSON-RPC code with which the TypeScript SDK's servers refuse a request before reading it.
_TRANSPORT_ERROR = -32000

# The SDK logs a traceback for an unexpected message, which would draw over the TUI.
logging.getLogger("mcp").addHandler(logging.NullHandler())


@asynccontextmanager
async def over_stdio(spawn: Spawn, program: Program) -> AsyncIterator[Client]:
    started: list[Process] = []

    @asynccontextmanager
    async def transport() -> AsyncIterator[Streams]:
        async with spawn(program) as process, messages_over(process) as streams:
            started.append(process)
            yield streams

    try:
        async with _negotiated(transport) as client:
            yield client
    except BaseException as error:
        if started and (stderr := await started[-1].stderr_tail()):
            error.add_note(f"Its standard error ends:\n{stderr}")
        raise
    if why := explanation_in(await started[-1].stderr_tail()):
        raise OverLimit(why)


@asynccontextmanager
async def over_http(
    url: str,
    headers: Mapping[str, str],
    auth: httpx2.Auth | None = None,
    *,
    sse: bool = False,
    on_token: Callable[[str], object] = lambda _: None,
    on_missing_scopes: Callable[[Sequence[str]], object] = lambda _: None,
) -> AsyncIterator[Client]:
    """`on_token` is told of each token that `auth` sends, which a server might echo."""

    async def note_token(request: httpx2.Request) -> None:
        if auth and (sent := request.headers.get("Authorization")):
            on_token(sent.rpartition(" ")[2])

    async def note_challenge(response: httpx2.Response) -> None:
        challenge = Challenge.from_response(response, url)
        if challenge and challenge.insufficient_scope:
            on_missing_scopes(challenge.scopes)
        if challenge and not auth:  # `auth` would refresh its token now
            error = AuthorizationRequiredError()
            error.challenge = challenge
            raise error

    def http_client(*_: object, **__: object) -> httpx2.AsyncClient:
        return httpx2.AsyncClient(
            headers=headers,
            auth=auth,
            # `Connection` puts a timeout on each call, so reads need none here.
            timeout=httpx2.Timeout(10, read=None),
            event_hooks={"request": [note_token], "response": [note_challenge, _mend_status]},
        )

    async with http_client() as http:

        def transport() -> Transport:
            limit = _MAX_EVENT_BYTES
            if sse:
                return sse_client(url, httpx_client_factory=http_client, max_sse_event_size=limit)
            return streamable_http_client(url, http_client=http, max_sse_event_size=limit)

        async with _negotiated(transport) as client:
            yield client


async def _mend_status(response: httpx2.Response) -> None:
    """Many servers answer 400 for a session that they have lost. The SDK expects 404."""
    if response.status_code == 400 and MCP_SESSION_ID in response.request.headers:
        await response.aread()
        with suppress(ValueError, LookupError, TypeError):  # older Python servers send plain text
            if response.json()["error"]["code"] != _TRANSPORT_ERROR:
                return
        response.status_code = 404


@asynccontextmanager
async def _negotiated(transport: Callable[[], Transport]) -> AsyncIterator[Client]:
    """Try the legacy handshake first: some old servers ignore the new probe, or exit on it."""

    def client(mode: str) -> Client:
        mended = with_mended_listings(transport())
        return Client(mended, mode=mode, validate_tool_results=False, cache=None)

    async with AsyncExitStack() as stack:
        try:
            connected = await stack.enter_async_context(client("legacy"))
        except Exception as error:
            cause = first_cause(error)
            if not isinstance(cause, MCPError) or isinstance(cause, ConnectionClosedError):
                raise
            connected = await stack.enter_async_context(client("auto"))
        yield connected
