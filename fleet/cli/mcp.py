"""The `fleet mcp` commands."""

import json
import os
from pathlib import Path
from typing import Annotated

import typer

from board.errors import InvalidInput
from fleet.api import Fleet
from fleet.cli.options import NoSandbox
from fleet.cli.output import complain, indented, say
from fleet.exit_codes import Exit
from fleet.formatting import count, one_line

ServerName = Annotated[str, typer.Argument(metavar="NAME")]


async def list_tools(
    full: Annotated[bool, typer.Option("--full", help="Show all that models are told.")] = False,
    no_sandbox: NoSandbox = False,
) -> Exit:
    """Start every MCP server, and list its health, tools and token cost."""
    from fleet.api import tools

    async with Fleet.open(sandbox=not no_sandbox) as fleet:
        listing = await tools.list_tools(fleet)
    for server in listing.servers:
        name, server_tools = (server.name, "bold"), server.tools
        if server.failure:
            say(("✗ ", "red"), name, " failed\n", indented(server.failure))
            continue
        cost = count(sum(tool.tokens for tool in server_tools), "token")
        say(("✓ ", "green"), name, f" ok, {count(len(server_tools), 'tool')}, about {cost}")
        if full and server.name in listing.instructions:
            say(indented(listing.instructions[server.name]))
        for tool in server_tools:
            say(f"    {tool.name}  ", (one_line(tool.description, 70), "dim"))
            if full:
                say(
                    indented(
                        json.dumps(listing.schemas[tool.name], indent=2, ensure_ascii=False), 6
                    )
                )
    for notice in listing.notices:
        say(notice)
    return Exit.WRONG if any(server.failure for server in listing.servers) else Exit.DONE


async def login(name: ServerName) -> None:
    """Log in to a remote MCP server, in a browser."""
    from fleet.api import tools

    async with Fleet.open() as fleet:
        await tools.log_in(fleet.config(), name)
    say(f"Logged in to {name}.")


async def logout(name: ServerName) -> None:
    """Delete the tokens of a remote MCP server."""
    from fleet.api import tools

    async with Fleet.open() as fleet:
        is_revoked = await tools.log_out(fleet.config(), name)
    say(f"Logged out of {name}.", "" if is_revoked else " The server has revoked no token.")


async def call(
    tool: Annotated[str, typer.Argument(metavar="TOOL")],
    arguments: Annotated[str, typer.Argument(metavar="[JSON]")] = "{}",
    no_sandbox: NoSandbox = False,
) -> Exit:
    """Call a tool as an agent would, in a throwaway worktree."""
    from fleet.api.tools import call_tool

    async with Fleet.open(sandbox=not no_sandbox) as fleet:
        result = await call_tool(fleet, tool, arguments)
    (complain if result.is_error else say)(result.text)
    return Exit.FAILED if result.is_error else Exit.DONE


async def serve(
    folder: Annotated[
        Path | None, typer.Argument(help="The repository. By default, this one.")
    ] = None,
) -> None:
    """Serve the board to an MCP client over stdio."""
    from fleet import board_mcp

    async with Fleet.open(folder) as fleet:
        await board_mcp.serve(fleet)


async def workspace(
    folder: Annotated[Path, typer.Argument(help="The folder that the tools work in.")],
    no_sandbox: NoSandbox = False,
) -> None:
    """Serve the read, search, write, edit and bash tools over stdio."""
    from fleet.config import loading, variables
    from mcp_servers.redaction import Redactor
    from mcp_servers.workspace import standalone

    # `Path.resolve` raises on a loop of symbolic links.
    if not (root := Path(os.path.realpath(folder))).is_dir():
        raise InvalidInput(f"{root} is not a folder.", "Name the folder that the tools are for.")
    redactor = Redactor(variables.secrets(loading.load(root)))
    await standalone.serve(root, redactor, sandboxed=not no_sandbox)
