"""Seeing and trying the hub's tools outside a run, in a throwaway worktree."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from board.errors import EnvironmentProblem
from board.events import ListedServer, ToolsListed
from fleet.api.open_board import OpenBoard
from fleet.attempt.toolbox import CardCallbacks, Toolbox
from fleet.config.schema import Config
from fleet.runner.components import Components
from fleet.workspaces import Workspace
from mcp_servers.hub.hub import Result
from mcp_servers.hub.toolset import ToolSet
from mcp_servers.text import DEFAULT_RESULT_CHARS

_FOLDED = "They pass hub.tool_tokens, so models reach them through find_tools and call_tool."


@asynccontextmanager
async def _trying(fleet: OpenBoard, config: Config) -> AsyncIterator[tuple[Toolbox, Workspace]]:
    async with Components.open(fleet.project, fleet.store, config) as parts:
        tip = await parts.latest_commit()
        async with (
            Toolbox(config, fleet.project, parts.redactor) as toolbox,
            parts.workspaces.open(tip) as workspace,
        ):
            await toolbox.discover(workspace)
            yield toolbox, workspace


async def list_tools(fleet: OpenBoard, config: Config) -> tuple[list[ListedServer], list[str]]:
    """Start every server. Returns their listing, and what else the user should know."""
    async with _trying(fleet, config) as (toolbox, _):
        await fleet.store.record(ToolsListed(toolbox.listing()))
        return toolbox.listing(), toolbox.notices + (
            [_FOLDED] if toolbox.toolset(None).searchable else []
        )


async def call_tool(fleet: OpenBoard, config: Config, name: str, arguments: str) -> Result:
    """Call a tool as an agent would. A rule that says `ask` counts as approved."""
    async with _trying(fleet, config) as (toolbox, workspace):
        if failure := toolbox.failures.get(name.partition("__")[0]):
            raise EnvironmentProblem(failure)
        everything = ToolSet([*toolbox.built_in, *toolbox.configured])
        policy = config.permissions.policy
        async with toolbox.hub(
            workspace, everything, DEFAULT_RESULT_CHARS, policy, CardCallbacks()
        ) as hub:
            return await hub.call(name, arguments, granted=True)
