"""All the tools of a run. Starts the built-in and configured MCP servers, and builds hubs."""

import asyncio
import os
from collections.abc import AsyncIterator, Awaitable, Callable, Sequence
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from dataclasses import dataclass, field, replace
from fnmatch import fnmatchcase
from functools import partial
from pathlib import Path
from typing import NoReturn, Self

from mcp.shared.exceptions import MCPError

from board.cards import Spec
from board.errors import EnvironmentProblem, FleetError, InvalidInput, did_you_mean
from board.events import ListedServer
from fleet.agents import mcp_clients
from fleet.agents.tool_audit import audit_servers, audit_skills
from fleet.briefing.rules import read_rules
from fleet.briefing.skills import find_skills
from fleet.config.schema import BUILT_IN_SERVERS, Config
from fleet.git.command import GitError
from fleet.project import Project
from fleet.text_files import read_text
from fleet.workspaces import Workspace
from fleet.workspaces.sandboxing import limits_of
from mcp_servers.board_server import ADD_CARD, ASK, BOARD, FINISH, board_server
from mcp_servers.errors import ToolFailure
from mcp_servers.hidden_characters import HiddenCharacterFilter
from mcp_servers.hub import tools
from mcp_servers.hub.connection import Connection, ServerFailure
from mcp_servers.hub.hub import Call, Hub
from mcp_servers.hub.output_store import OutputStore
from mcp_servers.hub.tools import Tool
from mcp_servers.hub.toolset import ToolSet
from mcp_servers.permissions.policy import FETCH, SETUP_RULE, Decision, Policy
from mcp_servers.processes import Process, Program
from mcp_servers.redaction import Redactor
from mcp_servers.sandbox import child
from mcp_servers.sandbox.environment import scrubbed
from mcp_servers.sandbox.spec import Launch, with_reaper
from mcp_servers.skill import Skill
from mcp_servers.skill_server import SKILLS, skill_server
from mcp_servers.text import DEFAULT_RESULT_CHARS, cut
from subagents.agent import Finished, GaveUp
from subagents.subtask import HELPERS, helper_server

_INSTRUCTION_CHARS = 2000


async def _no_log(*_: object) -> None:
    return None


async def _no_agent(*_: object) -> NoReturn:
    raise ToolFailure("Only an agent at work can call this tool.")


@dataclass(frozen=True, slots=True)
class CardCallbacks:
    """How the hub and the built-in servers reach the agent's own card."""

    log: Callable[[Call, Decision], Awaitable[None]] = _no_log
    propose: Callable[[Spec, str], Awaitable[str]] = _no_agent
    help_with: Callable[[str], Awaitable[Finished | GaveUp]] = _no_agent


@dataclass
class Toolbox:
    config: Config
    project: Project
    redactor: Redactor
    built_in: list[Tool] = field(default_factory=list)
    configured: list[Tool] = field(default_factory=list)
    # The error of each server that failed to start.
    failures: dict[str, str] = field(default_factory=dict)
    skills: dict[str, Skill] = field(default_factory=dict)
    # What each configured server tells models of its tools.
    instructions: dict[str, str] = field(default_factory=dict)
    # Servers from other clients' files that do not work here.
    _skipped: set[str] = field(default_factory=set)
    _notices: list[str] = field(default_factory=list)
    _barred: list[str] = field(default_factory=list)
    _hidden_characters: HiddenCharacterFilter = field(default_factory=HiddenCharacterFilter)
    _shared: dict[str, Connection] = field(default_factory=dict)

    async def __aenter__(self) -> Self:
        self.skills, self._notices = find_skills(self.project.checkout, self.read)
        self.skills |= await self._rules_on_request()
        self._notices += audit_skills(self.skills)
        self._shared = {
            SKILLS: Connection.in_process(SKILLS, lambda: skill_server(self.skills, self.read)),
            **self._connections("fleet"),
        }
        return self

    async def __aexit__(self, *_: object) -> None:
        await asyncio.gather(*(connection.close() for connection in self._shared.values()))

    @property
    def notices(self) -> list[str]:
        return [*map(self.redactor.redact, self._notices), *self._hidden_characters.notices]

    def read(self, file: Path) -> str:
        """Read a file of instructions for a model, without hidden characters or secrets."""
        return self.redactor.redact(self._hidden_characters.text(read_text(file), str(file)))

    async def _rules_on_request(self) -> dict[str, Skill]:
        """A run reads all rules again for its prompt, and reports what is wrong with them then."""

        def read(file: Path) -> str:
            return self.redactor.redact(HiddenCharacterFilter().text(read_text(file), str(file)))

        with suppress(GitError):
            return (await read_rules(self.project.repository.git, read)).as_skills()
        return {}

    async def discover(self, workspace: Workspace) -> None:
        """Start all servers at once, and list their tools. The list is fixed for the run."""
        async with self._connected(workspace, DEFAULT_RESULT_CHARS, CardCallbacks()) as connections:
            found = [await tools.discover(connections[name]) for name in BUILT_IN_SERVERS]
            self.built_in, self.failures = [tool for listing in found for tool in listing], {}
            listings = await asyncio.gather(
                *(self._list(connections[name]) for name in self.config.servers)
            )
        self.configured = tools.qualified(
            [self._without_hidden_characters(tool) for listing in listings for tool in listing]
        )
        self._notices += audit_servers(self.project, self.configured, self.instructions)

    def bar_outside_changes(self) -> None:
        """Deny each tool that may change something beyond a card's sandbox."""
        outside = {name for name, each in self.config.servers.items() if each.scope != "card"}
        self._barred = [t.name for t in self.configured if t.server in outside and not t.read_only]

    def listing(self) -> list[ListedServer]:
        """Each server with its tools, for the log and for people."""
        everything = [*self.built_in, *self.configured]
        return [
            ListedServer(
                name,
                self.failures.get(name),
                [tool.summary for tool in everything if tool.server == name],
            )
            for name in (*BUILT_IN_SERVERS, *self.config.servers)
            if (name != SKILLS or self.skills) and name not in self._skipped
        ]

    def instructions_for(self, toolset: ToolSet) -> str:
        """Those of the servers whose tools are offered."""
        servers = {tool.server for tool in (*toolset.shown, *toolset.searchable)}
        given = sorted((name, text) for name, text in self.instructions.items() if name in servers)
        return "\n\n".join(f"{name}: {cut(text, _INSTRUCTION_CHARS)}" for name, text in given)

    def require_all(self) -> None:
        if self.failures:
            raise EnvironmentProblem(
                "\n".join(self.failures.values()),
                "Fix its entry, or set enabled = false under its [mcp.NAME] in fleet.toml.\n"
                "`fleet mcp list` tries every server.",
            )

    def check_names(self) -> list[str]:
        """Refuse tool names in the config that match nothing, since such a rule guards nothing.

        A rule that may be meant for another project's server only gives a notice, which is
        returned.
        """
        permissions, offered = self.config.permissions, [*self.built_in, *self.configured]
        for name, role in self.config.agents.items():
            _check_matches(role.tools, offered, f"tools under [agents.{name}]")
        for name, model in self.config.models.items():
            _check_matches(model.tools or (), offered, f"tools under [models.{name}]")
        rules = (*permissions.allow, *permissions.ask, *permissions.deny)
        idle = [
            r
            for r in rules
            if not r.startswith("bash(")
            and r not in (SETUP_RULE, FETCH)
            and not _matching(offered, [r])
        ]
        _check_matches(
            [rule for rule in idle if rule.isalpha()], offered, "A rule under [permissions]"
        )
        return [f"The rule {rule!r} under [permissions] matches no tool." for rule in idle]

    def toolset(self, globs: Sequence[str] | None) -> ToolSet:
        """What a model is offered, given its `tools`."""
        wanted = ["*"] if globs is None else [*globs, FINISH]
        useful = [tool for tool in self.built_in if tool.server != SKILLS or self.skills]
        budget = self.config.hub.tool_tokens
        return ToolSet.within(budget, _matching(useful, wanted), _matching(self.configured, wanted))

    def external_toolset(self) -> ToolSet:
        """The tools that an external agent lacks, and `read` for results that were cut."""
        built_in = _matching(self.built_in, [FINISH, ASK, ADD_CARD, "read"])
        return ToolSet([*built_in, *self.configured])

    @asynccontextmanager
    async def hub(
        self,
        workspace: Workspace,
        toolset: ToolSet,
        max_result_chars: int,
        policy: Policy,
        callbacks: CardCallbacks,
    ) -> AsyncIterator[Hub]:
        outputs, exempt = OutputStore(self.project.outputs), frozenset([FINISH])
        async with self._connected(workspace, max_result_chars, callbacks) as connections:
            yield Hub(
                toolset,
                connections,
                replace(policy, deny=(*policy.deny, *self._barred)),
                self.redactor,
                max_result_chars,
                outputs,
                exempt,
                callbacks.log,
            )

    @asynccontextmanager
    async def _connected(
        self, workspace: Workspace, max_result_chars: int, callbacks: CardCallbacks
    ) -> AsyncIterator[dict[str, Connection]]:
        own = {
            "workspace": workspace.tools(max_result_chars),
            BOARD: Connection.in_process(BOARD, partial(board_server, callbacks.propose)),
            HELPERS: Connection.in_process(HELPERS, partial(helper_server, callbacks.help_with)),
            **self._connections("card", workspace),
        }
        async with AsyncExitStack() as stack:
            for connection in own.values():
                stack.push_async_callback(connection.close)
            yield self._shared | own

    def _connections(self, scope: str, workspace: Workspace | None = None) -> dict[str, Connection]:
        spawn = workspace.spawn if workspace else self._spawn_in_checkout
        return {
            name: Connection(
                name,
                partial(mcp_clients.connect, name, server, spawn, self.redactor),
                server.timeout,
                server.max_timeout,
            )
            for name, server in self.config.servers.items()
            if server.scope == scope
        }

    @asynccontextmanager
    async def _spawn_in_checkout(self, program: Program) -> AsyncIterator[Process]:
        inherited = scrubbed(os.environ, self.redactor, keep=self.config.permissions.env)
        folder = self.project.checkout / program.folder
        env = {**inherited, "PWD": str(folder), **program.env}
        launch = Launch(with_reaper(program.argv), env, folder)
        with limits_of(self.config).applied_to(launch) as limited:
            async with child.start(limited) as process:
                yield process

    def _without_hidden_characters(self, tool: Tool) -> Tool:
        source = f"the tool {tool.name!a} of the MCP server {tool.server!r}"
        description, parameters = self._hidden_characters.value(
            [tool.description, tool.parameters], source
        )
        return replace(tool, description=description, parameters=parameters)

    async def _list(self, connection: Connection) -> list[Tool]:
        name, server = connection.name, self.config.mcp[connection.name]
        try:
            if server.origin and not mcp_clients.is_installed(name, server, self.project.checkout):
                raise ServerFailure(f"{server.command} is not installed here.")
            mcp_clients.check_variables(name, server)
            return await self._tools_of(connection, server.tools)
        except (ServerFailure, MCPError) as error:
            why = str(error)
            if isinstance(error, MCPError):
                why = f"The MCP server {name!r} cannot list its tools: {error}"
            if server.origin:
                self._skipped.add(name)
                self._notices.append(f"{mcp_clients.described(name, server)} is skipped. {why}")
            else:
                self.failures[name] = self.redactor.redact(why)
        except FleetError as error:
            self.failures[name] = self.redactor.redact(
                f"The MCP server {name!r} cannot be used. {error}"
            )
        return []

    async def _tools_of(self, connection: Connection, globs: Sequence[str]) -> list[Tool]:
        name, left_out = connection.name, list[str]()
        offered = await tools.discover(connection, left_out.append)
        offered += await tools.resource_tools(connection)
        _check_matches([glob for glob in globs if glob != "*"], offered, f"mcp.{name}.tools")
        self._notices += [f"Left out of the MCP server {name!r}: {each}." for each in left_out[:20]]
        if text := await tools.instructions_of(connection):
            visible = self._hidden_characters.text(text, f"the instructions of the server {name!r}")
            self.instructions[name] = self.redactor.redact(visible)
        return _matching(offered, globs)


def _matching(offered: Sequence[Tool], globs: Sequence[str]) -> list[Tool]:
    return [tool for tool in offered if any(fnmatchcase(tool.name, glob) for glob in globs)]


def _check_matches(globs: Sequence[str], offered: Sequence[Tool], key: str) -> None:
    names = [tool.name for tool in offered]
    for glob in globs:
        if not _matching(offered, [glob]):
            raise InvalidInput(
                f"{key} names {glob!r}, and there is no such tool.",
                f"{did_you_mean(glob, names)}There are: {', '.join(names)}.",
            )
