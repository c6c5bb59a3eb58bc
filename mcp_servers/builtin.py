"""What fleet's own MCP servers have in common."""

import base64
import functools
import inspect
from collections.abc import Awaitable, Callable, Iterable, Mapping
from copy import deepcopy
from types import CodeType
from typing import Any

from mcp.server import Server
from mcp.server.mcpserver import MCPServer
from mcp.server.mcpserver.tools import Tool as FunctionTool
from mcp_types import (
    CallToolRequestParams,
    CallToolResult,
    ImageContent,
    ListToolsResult,
    TextContent,
    Tool,
    ToolAnnotations,
)

from board.errors import FleetError
from board.messages import Image
from mcp_servers.errors import ToolFailure

ToolFunction = Callable[..., Awaitable[str | ImageContent]]

# Each card has servers of its own, and deriving a tool's schema takes several milliseconds.
_described: dict[tuple[CodeType, str], FunctionTool] = {}


def make_server(
    name: str, *, read_only: Iterable[ToolFunction] = (), mutating: Iterable[ToolFunction] = ()
) -> MCPServer:
    """A server with one tool for each function, described by its docstring."""
    tools = [
        *(_describe(function, is_read_only=True) for function in read_only),
        *(_describe(function, is_read_only=False) for function in mutating),
    ]
    return MCPServer(name, tools=tools, log_level=None, subscriptions=False)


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


def image_block(content: bytes, media_type: str) -> ImageContent:
    return ImageContent(type="image", data=base64.b64encode(content).decode(), mime_type=media_type)


def image_blocks(images: Mapping[Image, bytes]) -> list[ImageContent]:
    return [image_block(content, image.media_type) for image, content in images.items()]


def _describe(function: ToolFunction, *, is_read_only: bool) -> FunctionTool:
    tool, key = _as_tool(function), (function.__code__, function.__name__)
    if key not in _described:
        _described[key] = FunctionTool.from_function(
            tool,
            description=" ".join((inspect.getdoc(function) or "").split()),
            annotations=ToolAnnotations(read_only_hint=is_read_only),
            structured_output=False,
        )
    template = _described[key]
    return template.model_copy(update={"fn": tool, "parameters": deepcopy(template.parameters)})


def _as_tool(function: ToolFunction) -> Callable[..., Awaitable[CallToolResult]]:
    @functools.wraps(function)
    async def tool(**arguments: Any) -> CallToolResult:
        try:
            answer = await function(**arguments)
        except (ToolFailure, FleetError) as failure:
            return text_result(str(failure), is_error=True)
        return text_result(answer) if isinstance(answer, str) else CallToolResult(content=[answer])

    return tool
