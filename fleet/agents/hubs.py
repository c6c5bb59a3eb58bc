"""Connects an agent to its tools, and starts the read-only subtasks that share its workspace."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass, replace
from functools import partial

from board.events import ToolCalled
from fleet.agents.factory import AgentSetup
from fleet.agents.models import Models
from fleet.agents.proposals import Proposals
from fleet.agents.toolbox import CardCallbacks, Toolbox
from fleet.workspaces import Workspace
from mcp_servers.hub.hub import Call, Hub
from mcp_servers.permissions.policy import Decision
from mcp_servers.text import cut
from subagents import prompt
from subagents.agent import Finished, GaveUp
from subagents.folder_rules import FolderRules
from subagents.journal import Journal
from subagents.subtask import Subtask

_LOGGED_CALL_CHARS = 200


@dataclass(frozen=True)
class Hubs:
    toolbox: Toolbox
    models: Models
    folder_rules: FolderRules

    @asynccontextmanager
    async def open(
        self, setup: AgentSetup, workspace: Workspace, journal: Journal, proposals: Proposals
    ) -> AsyncIterator[Hub]:
        async def delegate(task: str) -> Finished | GaveUp:
            subtask = self.subtask(setup, hub, journal.side_conversation("helper"))
            return await subtask.run(prompt.text("helper", task=task))

        callbacks = CardCallbacks(partial(self._log, journal), proposals.add, delegate)
        async with self.toolbox.hub(
            workspace, setup.toolset, setup.max_result_chars, setup.policy, callbacks
        ) as hub:
            yield hub

    def subtask(self, setup: AgentSetup, hub: Hub, journal: Journal) -> Subtask:
        """A read-only agent with a fresh context, in the workspace that `hub` is connected to."""
        own_hub = replace(
            hub,
            toolset=setup.toolset,
            max_result_chars=setup.max_result_chars,
            policy=setup.policy,
            log=partial(self._log, journal),
        )
        release = partial(self.models.release, journal.key)
        return Subtask(setup.agent, setup.prefix, own_hub, journal, self.folder_rules, release)

    async def _log(self, journal: Journal, call: Call, decision: Decision) -> None:
        about = cut(self.toolbox.redactor.redact(call.first_argument), _LOGGED_CALL_CHARS)
        await journal.log(
            ToolCalled(call.tool, call.server, about, decision.verdict, decision.rule)
        )
