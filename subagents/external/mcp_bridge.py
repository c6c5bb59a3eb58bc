"""Offers the hub's tools to an external agent, as one MCP server."""

from collections.abc import Awaitable, Callable
from contextlib import suppress
from typing import Any

import mcp_types
from mcp.server import Server

from board.concurrency import task_group
from mcp_servers.builtin import image_blocks, relay_server, text_result
from mcp_servers.hub.framing import messages_over
from mcp_servers.hub.hub import CallResult, Hub
from mcp_servers.processes import Pipe, Process
from subagents.external.session import SERVER


async def serve(
    process: Process,
    hub: Hub,
    prefix: str,
    call: Callable[[str, dict[str, Any]], Awaitable[CallResult]],
) -> None:
    """Serve each MCP connection that the agent's process opens, until cancelled."""

    async def listing() -> list[mcp_types.Tool]:
        return [
            mcp_types.Tool(
                name=prefix + tool.name,
                description=tool.description,
                input_schema={"type": "object", **tool.parameters},
                annotations=mcp_types.ToolAnnotations(read_only_hint=tool.read_only),
            )
            for tool in hub.toolset.shown
        ]

    async def relay(name: str, arguments: dict[str, Any]) -> mcp_types.CallToolResult:
        result = await call(name.removeprefix(prefix), arguments)
        answer = text_result(result.text, is_error=result.is_error)
        answer.content += image_blocks(hub.outputs.images_among(result.images))
        return answer

    async with task_group() as group:
        while True:
            group.create_task(
                _serve_connection(relay_server(SERVER, listing, relay), await process.accept())
            )


async def _serve_connection(server: Server[Any], pipe: Pipe) -> None:
    with suppress(Exception):  # one failed connection must not stop the others
        async with messages_over(pipe) as streams:
            await server.run(*streams, server.create_initialization_options())
    await pipe.finish_writing()
