"""The `workspace` server alone, over stdio, for any MCP client."""

import os
import tempfile
from contextlib import closing
from pathlib import Path

from board.errors import InvalidInput
from mcp_servers.redaction import Redactor
from mcp_servers.sandbox import toolchains
from mcp_servers.sandbox.environment import scrubbed
from mcp_servers.sandbox.launcher import Launcher
from mcp_servers.sandbox.network import Network
from mcp_servers.sandbox.selection import best_sandbox
from mcp_servers.sandbox.spec import SandboxSpec
from mcp_servers.sandbox.unconfined import Unconfined
from mcp_servers.text import DEFAULT_RESULT_CHARS
from mcp_servers.workspace.background import Background
from mcp_servers.workspace.commands import Commands
from mcp_servers.workspace.server import WorkspaceTools


async def serve(folder: Path, *, sandboxed: bool) -> None:
    if not folder.is_dir():
        raise InvalidInput(f"{folder} is not a folder.", "Name the folder that the tools are for.")
    sandbox = best_sandbox(folder) if sandboxed else Unconfined()
    env = scrubbed(os.environ, Redactor())
    readable, background = toolchains.readable(env), Background()
    with (
        tempfile.TemporaryDirectory(prefix="fleet-") as private,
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
            await tools.server().run_stdio_async()
        finally:
            await background.stop_all("the end")
