"""Builds the parts of a run and connects them.

Only commands and the run loop see this class. Each part is handed just the things that it uses,
and the layers in pyproject.toml keep `attempt` and `merge` from importing it.
"""

from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import replace
from typing import Self

from board.events import ToolsListed
from board.store import Store
from board.store.card_cache import CardCache
from board.store.facts import Fact
from fleet.agents.external_agents import ExternalAgents
from fleet.agents.factory import AgentFactory
from fleet.agents.hubs import Hubs
from fleet.agents.models import Models
from fleet.agents.prefixes import Prefixes
from fleet.agents.toolbox import Toolbox
from fleet.attempt.session import SessionParts
from fleet.briefing.outline import cache_of, outline_of
from fleet.briefing.rules import ROOT, find_rules
from fleet.config import variables
from fleet.config.roles import REVIEWER
from fleet.config.schema import Config
from fleet.gates.checks import Checks
from fleet.gates.review_rules import ReviewRules
from fleet.gates.reviewer import Reviewer
from fleet.gates.verification import Verifier
from fleet.git.base import DETACHED, Base, checked_out_branch
from fleet.git.integration import recorded_base
from fleet.merge.build import Builder
from fleet.merge.candidates import Candidates
from fleet.merge.fresh_clone import EarlierClones
from fleet.merge.message import Messages
from fleet.merge.queue import MergeQueue
from fleet.merge.stack import Stack
from fleet.merge.stacks import Stacks
from fleet.merge.unowned_commits import ConflictCards
from fleet.notices import Notices
from fleet.project import Project
from fleet.runner.recovery import recover
from fleet.workspaces import Workspaces, in_clean_checkout
from fleet.workspaces.factory import workspaces_for
from fleet.workspaces.lazy import LazyWorkspaces
from mcp_servers.hub.output_store import OutputStore
from mcp_servers.redaction import Redactor
from subagents.model import Model


class Components:
    def __init__(
        self, project: Project, store: Store, config: Config, base: Base, exits: AsyncExitStack
    ) -> None:
        self.project, self.store, self.config, self.base = project, store, config, base
        self._exits = exits
        repository = project.repository
        self.cards = CardCache(store)
        self.redactor = Redactor(variables.secrets(config))
        self.notices = Notices(store, self.redactor)
        self.workspaces = LazyWorkspaces(self._start_workspaces)
        self.review_rules = ReviewRules(config.workspace.protect, self.redactor)
        outputs = OutputStore(project.outputs)
        self.checks = Checks(config, store, repository, self.redactor, outputs, self.workspaces)
        self.conflict_cards = ConflictCards(store, self.notices)
        self.builder = Builder(config, repository, self.checks, self.notices)
        self.stacks = Stacks(store, base, self._new_stack)
        self.earlier_clones = EarlierClones(config, store, self.stacks, self.notices)
        messages = Messages(repository, config.commit)
        self.verifier = Verifier(config, repository, self.checks, self.review_rules)
        candidates = Candidates(project, store, self.verifier, messages)
        self.queue = MergeQueue(config, store, self.cards, self.stacks, candidates, self.builder)

    @classmethod
    @asynccontextmanager
    async def open(cls, project: Project, store: Store, config: Config) -> AsyncIterator[Self]:
        name = config.base or await store.get_fact(Fact.SETTING, "base")
        name = (
            name or await recorded_base(project.repository) or checked_out_branch(project.checkout)
        )
        base = await Base.named(project.repository, name or DETACHED)
        async with AsyncExitStack() as exits:
            yield cls(project, store, config, base, exits)

    async def recover(self) -> None:
        await recover(self.project, self.store, self.stacks, self.notices)

    async def latest_commit(self) -> str:
        """The integration branch's tip, or the base's if the base has moved on since."""
        repository = self.project.repository
        base, landed = (
            await self.base.tip(),
            await repository.resolve(self.stacks.default.branch.last),
        )
        return landed if landed and await repository.contains(landed, base) else base

    def models(self, replay_model: Model | None = None) -> Models:
        return Models(self.config, self.store, self.notices, self._exits, replay_model)

    @asynccontextmanager
    async def toolbox(self, commit: str) -> AsyncIterator[Toolbox]:
        """Start every MCP server in a checkout of the commit, and list its tools."""
        async with Toolbox(self.config, self.project, self.redactor) as toolbox:
            await in_clean_checkout(self.workspaces, commit, toolbox.discover)
            await self.store.record(ToolsListed(toolbox.listing()))
            toolbox.require_all()
            yield toolbox

    async def session_parts(self, models: Models, toolbox: Toolbox, commit: str) -> SessionParts:
        """What agents need to work on the project, with a map of it as it is at the commit."""
        config, repository = self.config, self.project.repository
        rules = await find_rules(repository.git, toolbox.read)
        outline = await outline_of(repository.git, commit, cache_of(self.project))
        await self.notices.post(*toolbox.check_names(), *toolbox.notices)
        prefixes = Prefixes(config, self.store, toolbox, rules.pop(ROOT, ""), outline)
        external_agents = ExternalAgents(
            config, self.workspaces, commit, self.redactor, self.notices, models.spending
        )
        agents = AgentFactory(config, models, external_agents, prefixes)
        hubs = Hubs(toolbox, models, rules)
        reviewer = Reviewer(agents, hubs) if REVIEWER in config.agents else None
        verifier = replace(self.verifier, reviewer=reviewer)
        return SessionParts(config, agents, hubs, self.workspaces, verifier, outline)

    def _new_stack(self, base: Base) -> Stack:
        return Stack(self.config, self.store, base, self.builder, self.conflict_cards, self.notices)

    async def _start_workspaces(self) -> Workspaces:
        return await self._exits.enter_async_context(
            workspaces_for(
                self.project,
                self.config,
                self.base,
                self.stacks.base_refs,
                self.redactor,
                self.notices.post,
            )
        )
