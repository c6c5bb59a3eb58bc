"""What fleet's own MCP servers have in common."""

import functools
import inspect
from collections.abc import Awaitable, Callable, Iterable
from typing import Any

from mcp.server import Server
from mcp.server.mcpserver import MCPServer
from mcp_types import (
    CallToolRequestParams,
    CallToolResult,
    ListToolsResult,
    TextContent,
    Tool,
    ToolAnnotations,
)

from board.errors import FleetError

ToolFunction = Callable[..., Awaitable[str]]


class ToolFailure(Exception):
    """A tool call failed. The model reads the message, so it should name the next action."""


def make_server(
    name: str, *, read_only: Iterable[ToolFunction] = (), mutating: Iterable[ToolFunction] = ()
) -> MCPServer:
    """A server with one tool for each function, described by its docstring."""
    server = MCPServer(name, log_level=None, subscriptions=False)
    for is_read_only, functions in ((True, read_only), (False, mutating)):
        for function in functions:
            server.add_tool(
                _as_tool(function),
                description=" ".join((inspect.getdoc(function) or "").split()),
                annotations=ToolAnnotations(read_only_hint=is_read_only),
                structured_output=False,
            )
    return server


def relay_server(
    name: str,
    listing: Callable[[], Awaitable[list[Tool]]],
    call: Callable[[str, dict[str, Any]], Awaitable[CallToolResult]],
) -> Server[Any]:
    """A server that forwards its requests to tools that run elsewhere."""

    async def on_list(*_: object) -> ListToolsResult:
        return ListToolsResult(tools=await listing())

    async def on_call(_: object, params: CallToolRequestParams) -> CallToolResult:
        return await call(params.name, params.arguments or {})

    return Server(name, on_list_tools=on_list, on_call_tool=on_call)


def text_result(text: str, *, is_error: bool = False) -> CallToolResult:
    return CallToolResult(content=[TextContent(type="text", text=text)], is_error=is_error)


def _as_tool(function: ToolFunction) -> Callable[..., Awaitable[CallToolResult]]:
    @functools.wraps(function)
    async def tool(**arguments: Any) -> CallToolResult:
        try:
            return text_result(await function(**arguments))
        except (ToolFailure, FleetError) as failure:
            return text_result(str(failure), is_error=True)

    return tool
