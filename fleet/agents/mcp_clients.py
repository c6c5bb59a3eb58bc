"""Turns a server's settings into a client for it."""

import shutil
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from pathlib import Path

from mcp import Client

from fleet.agents import mcp_logins
from fleet.config import variables
from fleet.config.schema import McpServer
from mcp_servers.hub import transports
from mcp_servers.processes import Program, Spawn
from mcp_servers.redaction import Redactor


def described(name: str, server: McpServer) -> str:
    return f"The server {name!r} in {server.origin}" if server.origin else f"[mcp.{name}]"


def is_installed(name: str, server: McpServer, checkout: Path) -> bool:
    if not server.command:
        return True
    program, folder = (
        variables.expand(x, described(name, server)) for x in (server.command, server.cwd or "")
    )
    path = variables.expand(server.env.get("PATH", ""), described(name, server)) or None
    return bool(shutil.which(checkout / folder / program if "/" in program else program, path=path))


def check_variables(name: str, server: McpServer) -> None:
    texts = server.url or "", *server.args, *server.env.values(), *server.headers.values()
    for text in texts:
        variables.expand(text, described(name, server))


@asynccontextmanager
async def connect(
    name: str, server: McpServer, spawn: Spawn, redactor: Redactor
) -> AsyncIterator[Client]:
    wanted_by = described(name, server)
    if server.url:
        url = variables.expand(server.url, wanted_by)
        client = transports.over_http(
            url,
            variables.expand_headers(server.headers, wanted_by),
            await mcp_logins.auth_for(server, url, wanted_by),
            sse=server.sse,
            on_token=lambda token: redactor.learn([(f"{name}-token", token)]),
            on_missing_scopes=lambda scopes: mcp_logins.want_scopes(url, scopes),
        )
    else:
        argv = [variables.expand(word, wanted_by) for word in (server.command or "", *server.args)]
        env = variables.expand_values(server.env, wanted_by)
        folder = variables.expand(server.cwd or ".", wanted_by)
        client = transports.over_stdio(spawn, Program(argv, env, folder=folder))
    async with client as connected:
        yield connected
