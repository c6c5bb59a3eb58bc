"""The `workspace` server alone, over stdio, for any MCP client."""

import os
import tempfile
from contextlib import closing
from pathlib import Path
from typing import Any

from mcp import Client
from mcp.server.mcpserver import MCPServer
from mcp.server.stdio import stdio_server
from mcp_types import CallToolResult, TextContent

from mcp_servers.builtin import relay_server, text_result
from mcp_servers.redaction import Redactor
from mcp_servers.sandbox import toolchains
from mcp_servers.sandbox.environment import scrubbed
from mcp_servers.sandbox.launcher import Launcher
from mcp_servers.sandbox.network import Network
from mcp_servers.sandbox.selection import best_sandbox
from mcp_servers.sandbox.short_temp import short_temp_root
from mcp_servers.sandbox.spec import SandboxSpec
from mcp_servers.sandbox.unconfined import Unconfined
from mcp_servers.text import DEFAULT_RESULT_CHARS
from mcp_servers.workspace.background import Background
from mcp_servers.workspace.commands import Commands
from mcp_servers.workspace.server import WorkspaceTools


async def serve(folder: Path, redactor: Redactor, *, sandboxed: bool) -> None:
    sandbox = best_sandbox(folder) if sandboxed else Unconfined()
    env = scrubbed(os.environ, redactor)
    readable, background = toolchains.readable(env), Background()
    with (
        tempfile.TemporaryDirectory(prefix="fleet-", dir=short_temp_root()) as private,
        closing(Network(sandbox)) as network,
    ):
        root = Path(private).resolve()
        spec = SandboxSpec(folder, folder, root, env, readable, network=not sandboxed)
        spec.temp.mkdir()
        spec.home.mkdir()
        launcher = Launcher(sandbox, spec, network)
        commands = Commands(lambda: launcher, background)
        tools = WorkspaceTools(lambda: launcher, DEFAULT_RESULT_CHARS, _commands=commands)
        try:
            await _serve_redacted(tools.server(), redactor)
        finally:
            await background.stop_all("the end")


async def _serve_redacted(tools: MCPServer, redactor: Redactor) -> None:
    listing = await tools.list_tools()
    read_only = {t.name for t in listing if t.annotations and t.annotations.read_only_hint}

    async def call(name: str, arguments: dict[str, Any]) -> CallToolResult:
        if name not in read_only and (objection := redactor.objection_to(arguments)):
            return text_result(objection, is_error=True)
        result = await client.call_tool(name, arguments)
        for block in result.content:
            if isinstance(block, TextContent):
                block.text = redactor.redact(block.text)
        return result

    relay = relay_server(tools.name, tools.list_tools, call)
    async with Client(tools) as client, stdio_server() as (incoming, outgoing):
        await relay.run(incoming, outgoing, relay.create_initialization_options())
