"""Seeing and trying the hub's tools outside a run, in a throwaway worktree."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass
from typing import Any

from mcp.client.oauth import OAuthError, UserAuth

from board.errors import EnvironmentProblem, InvalidInput, did_you_mean
from board.events import ListedServer, ToolsListed
from fleet.agents import mcp_clients, mcp_logins
from fleet.agents.toolbox import CardCallbacks, Toolbox
from fleet.api.open_board import OpenBoard
from fleet.config import variables
from fleet.config.schema import Config
from fleet.formatting import listed
from fleet.workspaces import Workspace
from mcp_servers.hub.hub import CallResult
from mcp_servers.hub.toolset import ToolSet
from mcp_servers.text import DEFAULT_RESULT_CHARS

_SEARCHED = "so models reach them through find_tools and call_tool."


@asynccontextmanager
async def _trying(fleet: OpenBoard) -> AsyncIterator[tuple[Toolbox, Workspace]]:
    async with fleet.parts() as parts:
        tip = await parts.latest_commit()
        async with (
            Toolbox(parts.config, fleet.project, parts.redactor) as toolbox,
            parts.workspaces.open(tip) as workspace,
        ):
            await toolbox.discover(workspace)
            yield toolbox, workspace


@dataclass(frozen=True)
class Listing:
    servers: list[ListedServer]
    # What else the user should know.
    notices: list[str]
    # All that models are told: each tool's schema by its name, and each server's instructions.
    schemas: dict[str, dict[str, Any]]
    instructions: dict[str, str]


async def list_tools(fleet: OpenBoard) -> Listing:
    """Start every server."""
    async with _trying(fleet) as (toolbox, _):
        await fleet.store.record(ToolsListed(toolbox.listing()))
        notices = toolbox.notices + _why_searched(toolbox.toolset(None))
        schemas = {tool.name: tool.schema for tool in (*toolbox.built_in, *toolbox.configured)}
        return Listing(toolbox.listing(), notices, schemas, toolbox.instructions)


def _why_searched(toolset: ToolSet) -> list[str]:
    if any(tool.has_portable_names for tool in toolset.searchable):
        return [f"They pass hub.tool_tokens, {_SEARCHED}"]
    names = listed([tool.name for tool in toolset.searchable])
    return [f"Some model APIs refuse the argument names of {names}, {_SEARCHED}"] if names else []


async def log_in(config: Config, name: str) -> None:
    """Opens a browser, and waits for the person."""
    try:
        await mcp_logins.log_in(_login_of(config, name))
    except OAuthError as error:
        raise EnvironmentProblem(
            f"The login to {name!r} failed: {error}",
            f"If its server does not register clients, give a client_id or a client_metadata_url "
            f"under [mcp.{name}.oauth].",
        ) from error


async def log_out(config: Config, name: str) -> bool:
    """Returns whether the server has revoked the tokens too."""
    try:
        return await mcp_logins.log_out(_login_of(config, name))
    except OAuthError as error:
        raise EnvironmentProblem(f"The login to {name!r} cannot be removed: {error}") from error


def _login_of(config: Config, name: str) -> UserAuth:
    remote = {key: each for key, each in config.servers.items() if each.url}
    if not (server := remote.get(name)):
        raise InvalidInput(
            f"There is no MCP server {name!r} with a url.",
            f"{did_you_mean(name, remote)}`fleet mcp list` shows the servers.",
        )
    if server.oauth and server.oauth.grant == "client_credentials":
        raise InvalidInput(f"{name!r} uses client credentials.", "It needs no login.")
    wanted_by = mcp_clients.described(name, server)
    return mcp_logins.login_to(server, variables.expand(str(server.url), wanted_by), wanted_by)


async def call_tool(fleet: OpenBoard, name: str, arguments: str) -> CallResult:
    """Call a tool as an agent would. A rule that says `ask` counts as approved."""
    async with _trying(fleet) as (toolbox, workspace):
        if failure := toolbox.failures.get(name.partition("__")[0]):
            raise EnvironmentProblem(failure)
        everything = ToolSet([*toolbox.built_in, *toolbox.configured])
        policy = fleet.read_config().permissions.policy
        async with toolbox.hub(
            workspace, everything, DEFAULT_RESULT_CHARS, policy, CardCallbacks()
        ) as hub:
            return await hub.call(name, arguments, granted=True)
