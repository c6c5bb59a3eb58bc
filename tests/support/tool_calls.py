"""Calls the workspace's tools as an agent does: repaired, and then through the hub."""

import json
import os
from contextlib import asynccontextmanager, closing

from mcp_servers.hub import tools
from mcp_servers.hub.connection import Connection
from mcp_servers.hub.hub import Hub
from mcp_servers.hub.output_store import OutputStore
from mcp_servers.hub.toolset import ToolSet
from mcp_servers.permissions.policy import Policy
from mcp_servers.redaction import Redactor
from mcp_servers.sandbox.launcher import Launcher
from mcp_servers.sandbox.network import Network
from mcp_servers.sandbox.spec import SandboxSpec
from mcp_servers.sandbox.unconfined import Unconfined
from mcp_servers.text import DEFAULT_RESULT_CHARS
from mcp_servers.workspace.server import WorkspaceTools
from subagents.repair import repair


async def _no_log(*_):
    pass


@asynccontextmanager
async def tools_in(folder, **rules):
    """Gives a function that takes a tool's name and arguments, and returns the result."""
    private = folder.with_name("private")
    spec = SandboxSpec(folder, folder, private, dict(os.environ), (), network=True)
    spec.temp.mkdir(parents=True)
    spec.home.mkdir()
    with closing(Network(Unconfined())) as network:
        launcher = Launcher(Unconfined(), spec, network)
        server = WorkspaceTools(lambda: launcher, DEFAULT_RESULT_CHARS).server
        connection = Connection.in_process("workspace", server)
        try:
            offered = ToolSet(await tools.discover(connection))
            limits = DEFAULT_RESULT_CHARS, OutputStore(private / "outputs"), frozenset()
            policy = Policy(**rules)
            hub = Hub(offered, {"workspace": connection}, policy, Redactor(), *limits, _no_log)

            async def call(tool, /, **arguments):
                schema = offered.get(tool).parameters
                return await hub.call(tool, repair(json.dumps(arguments), schema, tool))

            yield call
        finally:
            await connection.close()
