"""The external agents of a run. Each is tried once, and then started for each of its cards."""

import asyncio
import os
from collections.abc import AsyncIterator, Iterator, Sequence
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass, field
from functools import partial
from importlib.util import find_spec

from board.concurrency import in_background, uninterruptible
from board.errors import InvalidInput, Outage, how_to_install
from fleet.agents.external_logins import Login, secrets_of
from fleet.agents.spending import Spending
from fleet.config import variables
from fleet.config.external import ExternalSettings
from fleet.config.schema import Config
from fleet.notices import Notices
from fleet.workspaces import Workspace, Workspaces, in_clean_checkout
from mcp_servers.processes import ExternalAccess, Process, Program, Spawn
from mcp_servers.redaction import Redactor
from subagents.agent import Agent
from subagents.external.command import CommandAgent
from subagents.external.spec import AgentFailure, ExternalAgentSpec

# Cards at once for each agent, with jobs = "auto". Each process may take half a gigabyte.
AT_ONCE = 4
_LOGIN_SECONDS = 5


@dataclass
class ExternalAgents:
    config: Config
    workspaces: Workspaces
    # The commit on which each agent is tried before its first card.
    commit: str
    redactor: Redactor
    notices: Notices
    spending: Spending
    # The agent's name for each conversation that holds a slot.
    _booked: dict[str, str] = field(default_factory=dict)
    _tried: set[str] = field(default_factory=set)
    _trying: asyncio.Lock = field(default_factory=asyncio.Lock)

    def book(self, name: str, key: str) -> bool:
        if self.config.jobs == "auto" and list(self._booked.values()).count(name) >= AT_ONCE:
            return False
        self._booked[key] = name
        return True

    def release(self, key: str) -> None:
        self._booked.pop(key, None)

    async def agent(self, name: str, external: ExternalSettings) -> Agent:
        """Raises if the agent is missing or logged out. Other failures only fail its cards."""
        agent_spec = self._agent_spec(name, external)
        async with self._trying:
            if name not in self._tried:
                trial = partial(_try, agent_spec, external)
                await in_clean_checkout(self.workspaces, self.commit, trial)
                await self.notices.post(*self._warnings(name, external))
                self._tried.add(name)
        if external.command:
            return CommandAgent(agent_spec)
        from subagents.external.acp_agent import AcpAgent  # an extra, and slow to load

        return AcpAgent(agent_spec)

    def _warnings(self, name: str, external: ExternalSettings) -> Iterator[str]:
        rules, budget = self.config.permissions, self.config.budget
        if not external.asks and (rules.mode != "auto" or rules.ask or rules.deny):
            yield f"{name} never asks, so [permissions] cannot hold it back."
        if external.own_sandbox and os.geteuid() == 0:
            yield f"As root, {name} may fail to run commands. Run fleet as an ordinary user."
        if budget.tokens or budget.cost:
            yield f"[budget] counts only what {name} reports, which may be late or nothing."

    def _agent_spec(self, name: str, external: ExternalSettings) -> ExternalAgentSpec:
        if external.acp and not find_spec("acp"):
            raise InvalidInput(
                f"The agent {name} speaks ACP, and fleet is installed without that.",
                how_to_install("acp"),
            )
        table = f"[agents.{name}]"
        passed = {each: os.environ[each] for each in external.inherited_env if os.environ.get(each)}
        env = passed | variables.expand_values(external.env, table)
        self.redactor.learn(secrets_of(external))
        log_in = (
            f"Run {external.log_in}. If you have, name" if external.log_in else "Log in, and name"
        )
        return ExternalAgentSpec(
            name,
            external.argv,
            partial(self._start, external, env),
            external.patience,
            self.spending,
            f"{log_in} its files in login, or its key in env, under {table}.",
            external.mode,
            external.options,
            external.auth_method,
            external.tool_prefix,
        )

    @asynccontextmanager
    async def _start(
        self,
        external: ExternalSettings,
        env: dict[str, str],
        spawn: Spawn,
        argv: Sequence[str],
        home: str,
    ) -> AsyncIterator[Process]:
        login = Login.read(external.login)
        self.redactor.learn(login.secrets())

        async def sync_login() -> None:
            nonlocal login
            login = login.take_back(await process.login_files())
            self.redactor.learn(login.secrets())

        async def watch() -> None:
            while login.files:  # polled, since the files may be on another machine
                await asyncio.sleep(_LOGIN_SECONDS)
                await sync_login()

        async with spawn(Program(argv, env, ExternalAccess(home, login.files))) as process:
            try:
                async with in_background(watch()):
                    yield process
            finally:
                with suppress(Outage):
                    await uninterruptible(sync_login())


async def _try(
    agent_spec: ExternalAgentSpec, external: ExternalSettings, workspace: Workspace
) -> None:
    home = f"trial-{agent_spec.name.encode().hex()[:64]}"
    lookup = ["sh", "-c", 'command -v "$0" >/dev/null', external.argv[0]]
    async with agent_spec.start(workspace.spawn, lookup, home) as process:
        if await process.wait():
            raise external.missing(agent_spec.name)
    if external.acp:
        from subagents.external.session import AcpSession

        with suppress(AgentFailure):
            async with AcpSession.start(agent_spec, workspace.spawn, home) as session:
                await session.open(with_tools=False)
