"""The client side of ACP for one agent process. All that the agent sends goes into one inbox."""

import asyncio
import json
import logging
from collections.abc import AsyncIterator, Awaitable, Sequence
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass, field
from functools import partial
from typing import Any, Self, TypeVar, cast

import acp
from acp import schema
from acp.core import ClientSideConnection
from mcp_types import ImageContent
from pydantic import ValidationError

from board.concurrency import in_background, with_timeout
from mcp_servers.processes import Process, Spawn, lines
from mcp_servers.text import cut, encodable, map_texts
from subagents.external import usage
from subagents.external.spec import AgentError, AgentFailure, ExternalAgentSpec, exit_failure

SERVER = "fleet"

_Result = TypeVar("_Result")
_AUTH_REQUIRED = -32000
_BANNER_LINES = 100
_SECONDS_TO_START = 120
_SECONDS_OF_QUIET = 0.5

# The SDK logs a traceback for each message that it does not know, which would draw over the screen.
logging.getLogger("acp").addHandler(logging.NullHandler())


@dataclass(frozen=True)
class PermissionRequest:
    """The agent asks whether it may make a call."""

    call: schema.ToolCallUpdate
    allowed: asyncio.Future[bool | None]


class _Transport:
    """Replaces the SDK's transport, which needs a local process and silently skips junk lines."""

    def __init__(self, process: Process, inbox: asyncio.Queue[object]) -> None:
        self.junk: str | None = None
        self.junk_lines_left = _BANNER_LINES
        self._process = process
        self._lines = lines(process)
        self._inbox = inbox

    async def send(self, message: dict[str, Any]) -> None:
        await self._process.write(json.dumps(message).encode() + b"\n")

    async def receive(self) -> dict[str, Any] | None:
        async for line in self._lines:
            with suppress(ValueError, RecursionError):
                if isinstance(message := json.loads(line), dict) and "jsonrpc" in message:
                    if report := usage.in_message(message):
                        self._inbox.put_nowait(report)
                    return cast(dict[str, Any], map_texts(message, encodable))
            self.junk, self.junk_lines_left = (
                line.decode(errors="replace"),
                self.junk_lines_left - 1,
            )
            if self.junk_lines_left < 0:
                break
        return None

    async def close(self) -> None:
        pass


@dataclass
class _Client:
    inbox: asyncio.Queue[object] = field(default_factory=asyncio.Queue)

    async def session_update(self, session_id: str, update: object, **_: object) -> None:
        self.inbox.put_nowait(update)

    async def request_permission(
        self,
        session_id: str,
        tool_call: schema.ToolCallUpdate,
        options: Sequence[schema.PermissionOption],
        **_: object,
    ) -> schema.RequestPermissionResponse:
        """Never picks an "always" option, because the policy must judge every call."""
        request = PermissionRequest(tool_call, asyncio.get_running_loop().create_future())
        self.inbox.put_nowait(request)
        kind = {True: "allow_once", False: "reject_once", None: None}[await request.allowed]
        if option := next((each for each in options if each.kind == kind), None):
            chosen = schema.AllowedOutcome(option_id=option.option_id, outcome="selected")
            return schema.RequestPermissionResponse(outcome=chosen)
        return schema.RequestPermissionResponse(outcome=schema.DeniedOutcome(outcome="cancelled"))


class AcpSession:
    def __init__(self, agent_spec: ExternalAgentSpec, process: Process) -> None:
        self.id = ""
        self.sees_images = False
        self.process = process
        self._agent_spec = agent_spec
        self._client = _Client()
        self._transport = _Transport(process, self._client.inbox)
        self._agent = ClientSideConnection(cast(acp.Client, self._client), self._transport)

    @classmethod
    @asynccontextmanager
    async def start(
        cls, agent_spec: ExternalAgentSpec, spawn: Spawn, home: str
    ) -> AsyncIterator[Self]:
        async with agent_spec.start(spawn, agent_spec.argv, home) as process:
            session = cls(agent_spec, process)
            async with session._agent:
                yield session

    async def open(self, earlier: str | None = None, *, with_tools: bool = True) -> bool:
        """Returns whether the agent loaded the `earlier` session."""
        seconds = min(self._agent_spec.patience, _SECONDS_TO_START)
        loaded = await with_timeout(
            seconds, self._translating_errors(self._open(earlier, with_tools))
        )
        if loaded is None:
            raise AgentFailure(f"opened no session within {seconds:g} s{self._last_junk()}")
        self._transport.junk, self._transport.junk_lines_left = None, 0
        # Discard the history that a loaded session replays. Some agents send it after they answer.
        while loaded and await self.next(_SECONDS_OF_QUIET):
            pass
        return loaded

    @asynccontextmanager
    async def prompting(self, text: str, images: Sequence[ImageContent]) -> AsyncIterator[None]:
        async def ask() -> None:
            try:
                blocks: list[Any] = [
                    schema.TextContentBlock(type="text", text=text),
                    *map(_image, images),
                ]
                asking = self._agent.prompt(session_id=self.id, prompt=blocks)
                self._client.inbox.put_nowait(await self._translating_errors(asking))
            except Exception as error:
                self._client.inbox.put_nowait(error)

        async with in_background(ask()):
            yield

    async def next(self, seconds: float) -> object | None:
        """The next update or request, or finally the prompt's response. None on a time-out."""
        if isinstance(item := await with_timeout(seconds, self._client.inbox.get()), Exception):
            raise item
        return item

    def post(self, item: object) -> None:
        self._client.inbox.put_nowait(item)

    async def cancel(self) -> None:
        with suppress(ConnectionError):
            await self._agent.cancel(session_id=self.id)

    async def _open(self, earlier: str | None, with_tools: bool) -> bool:
        handshake = await self._agent.initialize(acp.PROTOCOL_VERSION, usage.CAPABILITIES)
        if handshake.protocol_version != acp.PROTOCOL_VERSION:
            raise AgentFailure(
                f"speaks ACP {handshake.protocol_version}, and fleet {acp.PROTOCOL_VERSION}"
            )
        capabilities = handshake.agent_capabilities or schema.AgentCapabilities()
        offered = capabilities.prompt_capabilities
        self.sees_images = bool(offered and offered.image)
        enter = partial(self._enter, capabilities, earlier, with_tools)
        try:
            loaded = await enter()
        except acp.RequestError as error:
            if error.code != _AUTH_REQUIRED or not await self._log_in():
                raise
            loaded = await enter()
        await self._configure()
        return loaded

    async def _enter(
        self, capabilities: schema.AgentCapabilities, earlier: str | None, with_tools: bool
    ) -> bool:
        if capabilities.auth and capabilities.auth.status and await self._is_logged_out():
            raise acp.RequestError.auth_required()
        command, *args = self.process.connect_command
        server = schema.McpServerStdio(name=SERVER, command=command, args=args, env=[])
        servers = [server] if with_tools else []
        settings: dict[str, Any] = {"cwd": self.process.folder, "mcp_servers": servers}
        if earlier and capabilities.load_session:
            with suppress(acp.RequestError):
                await self._agent.load_session(session_id=earlier, **settings)
                self.id = earlier
                return True
        self.id = (await self._agent.new_session(**settings)).session_id
        return False

    async def _configure(self) -> None:
        if mode := self._agent_spec.mode:
            await self._agent.set_session_mode(session_id=self.id, mode_id=mode)
        for option, value in self._agent_spec.options.items():
            await self._agent.set_config_option(config_id=option, session_id=self.id, value=value)

    async def _is_logged_out(self) -> bool:
        with suppress(acp.RequestError):
            return (await self._agent.auth_status()).state == "unauthenticated"
        return False

    async def _log_in(self) -> bool:
        if method := self._agent_spec.auth_method:
            with suppress(acp.RequestError):
                await self._agent.authenticate(method_id=method)
                return True
        return False

    async def _translating_errors(self, request: Awaitable[_Result]) -> _Result:
        try:
            return await request
        except acp.RequestError as error:
            if error.code == _AUTH_REQUIRED:
                raise self._agent_spec.logged_out() from None
            raise AgentError(f"reports an error: {error} {error.data or ''}".strip()) from None
        except ValidationError as error:
            raise AgentFailure(f"gave an answer that is not ACP: {cut(str(error), 400)}") from None
        except ConnectionError:
            if self._transport.junk_lines_left < 0:
                raise AgentFailure(f"broke the protocol{self._last_junk()}") from None
            raise AgentFailure(f"{await exit_failure(self.process)}{self._last_junk()}") from None

    def _last_junk(self) -> str:
        junk = self._transport.junk
        return f". It printed what is not ACP: {junk[:200]!r}" if junk else ""


def _image(image: ImageContent) -> schema.ImageContentBlock:
    return schema.ImageContentBlock(type="image", data=image.data, mime_type=image.mime_type)
