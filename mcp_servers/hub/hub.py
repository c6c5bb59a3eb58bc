"""The steps of every tool call: validate, permit, log, run with a timeout, redact, truncate."""

import asyncio
import json
from collections.abc import Awaitable, Callable, Mapping
from dataclasses import dataclass, replace
from functools import partial
from typing import Self

from mcp.shared.exceptions import MCPError

from board.messages import Image
from mcp_servers import paging
from mcp_servers.board_server import ASK, BOARD, FINISH
from mcp_servers.errors import ToolFailure
from mcp_servers.hub import results, toolset
from mcp_servers.hub.connection import Connection, ServerFailure
from mcp_servers.hub.output_store import OutputStore
from mcp_servers.hub.tools import Arguments, Tool
from mcp_servers.hub.toolset import ToolSet
from mcp_servers.permissions.policy import Decision, Policy, Verdict
from mcp_servers.redaction import Redactor
from mcp_servers.text import without_terminal_codes

# These quote files. A model that was not shown a file's terminal codes would write it without them.
_FILE_TOOLS = ("read", "search", "edit", "write")


@dataclass(frozen=True, slots=True)
class CallResult:
    text: str
    is_error: bool = False
    # Whether a tool ran that may have changed files.
    acted: bool = False
    # The tool that ran (for `call_tool`, the inner one), and whether its server failed.
    tool: str | None = None
    server_failed: bool = False
    images: tuple[Image, ...] = ()

    def with_note(self, note: str) -> Self:
        return replace(self, text=f"{self.text}\n{note}") if note else self


@dataclass(frozen=True, slots=True)
class Call:
    """A tool call, as the permission policy sees it."""

    tool: str
    server: str
    arguments: Arguments
    read_only: bool

    @classmethod
    def of(cls, tool: Tool, arguments: Arguments) -> Self:
        schema_order = {name: None for name in tool.parameters["properties"] if name in arguments}
        return cls(tool.name, tool.server, schema_order | arguments, tool.read_only)

    def __str__(self) -> str:
        """The whole call, because a person may approve it from this text."""
        if self.tool == "bash":
            return f"bash({self.arguments['command']})"
        return f"{self.tool}({json.dumps(self.arguments, ensure_ascii=False)})"

    @property
    def first_argument(self) -> str:
        """The first argument, which is usually a path or a command."""
        return str(next(iter(self.arguments.values()), ""))


class PermissionNeeded(Exception):
    """The call was not run. It may be made again once a person has granted it."""


@dataclass(frozen=True)
class Hub:
    toolset: ToolSet
    connections: Mapping[str, Connection]
    policy: Policy
    redactor: Redactor
    # How many characters one result may take.
    max_result_chars: int
    outputs: OutputStore
    # Tools that no rule can refuse, since a card could not end without them.
    exempt: frozenset[str]
    log: Callable[[Call, Decision], Awaitable[None]]

    async def call(self, name: str, arguments: object, *, granted: bool = False) -> CallResult:
        """Run a tool. A failure is returned as an error result, for the model to act on."""
        try:
            result = await self._route(name, arguments, granted)
        except ToolFailure as failure:
            result = CallResult(str(failure), is_error=True)
        return replace(result, text=self.fit(result.text, is_exact=result.tool in _FILE_TOOLS))

    async def permit(self, call: Call, *, granted: bool = False) -> None:
        """Raises `ToolFailure` for a call that is refused, or `PermissionNeeded`."""
        decision = self.policy.decide(call.tool, call.arguments, read_only=call.read_only)
        if call.tool in self.exempt:
            decision = Decision(Verdict.ALLOW, "always allowed")
        elif granted and decision.verdict is Verdict.ASK:
            decision = Decision(Verdict.ALLOW, "approved by a person")
        await self.log(call, decision)
        if decision.verdict is Verdict.ASK:
            raise PermissionNeeded(self.redactor.redact(f"{call} [{decision.rule}]"))
        if decision.verdict is Verdict.DENY:
            raise ToolFailure(f"Refused by the rule {decision.rule}. Go on without this call.")

    def fit(self, text: str, *, is_exact: bool = False) -> str:
        plain = text if is_exact else without_terminal_codes(text)
        return self.outputs.fit(self.redactor.redact(plain), self.max_result_chars)

    async def _route(self, name: str, arguments: object, granted: bool) -> CallResult:
        if self.toolset.searchable and name == toolset.FIND:
            given, ignored = toolset.find_checker.parse(arguments, may_ignore=True)
            return CallResult(self.toolset.find(given["query"])).with_note(ignored)
        if self.toolset.searchable and name == toolset.CALL:
            # Unwrapped here, so that the policy judges the tool that really runs.
            inner, _ = toolset.call_checker.parse(arguments, may_ignore=False)
            if inner["name"] in {tool.name for tool in self.toolset.shown}:
                raise ToolFailure(f"Call {inner['name']} directly, not through {toolset.CALL}.")
            name, arguments = inner["name"], inner.get("arguments", {})
        tool = self.toolset.get(name)
        is_harmless = tool.read_only and tool.server != BOARD
        checked, ignored = tool.checker.parse(arguments, may_ignore=is_harmless)
        if not tool.read_only and (objection := self.redactor.objection_to(checked)):
            raise ToolFailure(objection)
        await self.permit(Call.of(tool, checked), granted=granted)
        result = self._read_stored_output(tool, checked) or await self._run(tool, checked)
        # The result of these two is not sent to the model. It is the summary or the question.
        return result if tool.name in (FINISH, ASK) else result.with_note(ignored)

    def _read_stored_output(self, tool: Tool, arguments: Arguments) -> CallResult | None:
        """Answer a `read` of a stored output here, because the workspace may be on another node."""
        if tool.name != "read" or (stored := self.outputs.fetch(arguments["path"])) is None:
            return None
        if isinstance(stored, Image):
            return CallResult(str(stored), tool=tool.name, images=(stored,))
        offset, limit = arguments.get("offset", 1), arguments.get("limit", paging.PAGE_LINES)
        return CallResult(
            paging.page(stored, int(offset), int(limit), self.max_result_chars), tool=tool.name
        )

    async def _run(self, tool: Tool, arguments: Arguments) -> CallResult:
        acted = not tool.read_only
        try:
            result = await self.connections[tool.server].call(partial(tool.invoke, arguments))
        except (ServerFailure, MCPError) as failure:
            lost = isinstance(failure, ServerFailure)
            return CallResult(str(failure), True, acted, tool.name, server_failed=lost)
        read = partial(results.read, result, self.outputs)
        text, images = await asyncio.to_thread(read) if results.has_images(result) else read()
        answer = CallResult(text, result.is_error, acted, tool.name, images=images)
        return answer.with_note("" if result.is_error else tool.reminder)
