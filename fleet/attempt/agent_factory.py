"""Who works on a card: a role, its model, the agent around that, and the prompt's shared start."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Self

from board.cards import Card
from board.errors import EnvironmentProblem, InvalidInput
from board.events import (
    ToolCalled,
    ToolsListed,
)
from board.store.reader import Fact
from fleet.attempt.engine import Engine
from fleet.attempt.external_agents import ExternalAgents
from fleet.attempt.models import Models
from fleet.attempt.proposals import Proposals
from fleet.attempt.toolbox import CardCallbacks, Toolbox
from fleet.briefing import repo_map, skills
from fleet.briefing.outline import Outline, outline_of
from fleet.briefing.rules import ROOT, find_rules
from fleet.config.roles import BUILD, PLAN, REVIEWER
from fleet.config.schema import LARGE_MODEL, SMALL_MODEL
from fleet.workspaces import Workspace, in_clean_checkout
from mcp_servers.hub.hub import Call, Hub
from mcp_servers.hub.toolset import ToolSet
from mcp_servers.permissions.policy import Decision, Policy
from mcp_servers.skill_server import SKILL
from mcp_servers.text import DEFAULT_ROOM, cut
from subagents import prompt
from subagents.agent import Agent, Finished, GaveUp
from subagents.folder_rules import FolderRules
from subagents.journal import Journal, conversation_key
from subagents.loop import LoopAgent
from subagents.messages import Prefix
from subagents.subtask import Subtask

_LOGGED_CALL_CHARS = 200
_LARGEST_PREFIX = 0.6  # of the window


@dataclass(frozen=True, slots=True)
class AgentSetup:
    agent: Agent
    toolset: ToolSet
    prefix: Prefix
    # How many characters one tool result may take.
    room: int
    policy: Policy
    # What its role is told, before its card.
    charge: str


@dataclass
class AgentFactory:
    engine: Engine
    models: Models
    external_agents: ExternalAgents
    toolbox: Toolbox
    rules: str
    folder_rules: FolderRules
    outline: Outline
    _starts: dict[str, tuple[ToolSet, Prefix]] = field(default_factory=dict)

    @classmethod
    @asynccontextmanager
    async def assemble(cls, engine: Engine, models: Models, tip: str) -> AsyncIterator[Self]:
        """Start every tool, and read the project as it is at `tip`."""
        git = engine.repository.git
        async with Toolbox(engine.config, engine.project, engine.redactor) as toolbox:
            await in_clean_checkout(await engine.workspaces(), tip, toolbox.discover)
            await engine.store.record(ToolsListed(toolbox.listing()))
            toolbox.require_all()
            rules = await find_rules(git, toolbox.read)
            outline = await _outline(engine, tip)
            await engine.notice(*toolbox.check_names(), *toolbox.notices)
            external_agents = ExternalAgents(engine, models.spending)
            yield cls(engine, models, external_agents, toolbox, rules.pop(ROOT, ""), rules, outline)

    async def at(self, commit: str) -> Self:
        """The same crew, with the map of another commit."""
        return replace(self, outline=await _outline(self.engine, commit), _starts={})

    async def member(self, role_name: str | None, own_tier: str | None = None) -> AgentSetup:
        config, name = self.engine.config, role_name or BUILD
        config.check_choice(name, own_tier)
        role, tier = config.role_named(name), config.tier_for(name, own_tier)
        built_in = prompt.text(name) if name in (PLAN, REVIEWER) else ""
        policy, charge = config.policy_for(role), built_in if role.prompt is None else role.prompt
        if external := config.external(name):
            prefix = prompt.shared_prefix((), rules=self.rules, brief=await self._brief())
            agent, toolset = (
                await self.external_agents.agent(name, external),
                self.toolbox.external_toolset(),
            )
            return AgentSetup(agent, toolset, prefix, DEFAULT_ROOM, policy, charge)
        window = (await self.models.get(tier)).window
        if tier not in self._starts:
            self._starts.setdefault(tier, await self._start(tier, window))
        # That comes to a little under a quarter of the window.
        room = min(DEFAULT_ROOM, window * 2 // 3) if window else DEFAULT_ROOM
        return AgentSetup(await self._agent(tier), *self._starts[tier], room, policy, charge)

    def book(self, card: Card, urgency: int) -> bool:
        """Whether there is room for the card's agent now."""
        config, spec, key = self.engine.config, card.spec, conversation_key(card.id)
        try:
            if config.external(spec.agent):
                return self.external_agents.book(spec.agent or BUILD, key)
        except InvalidInput:
            return True  # it fails as it starts, with the reason
        tier = config.tier_for(spec.agent, spec.model)
        _, prefix = self._starts.get(tier, (None, None))
        return prefix is None or self.models.book(tier, key, prefix, urgency)

    def release(self, card: Card) -> None:
        self.models.release(conversation_key(card.id))
        self.external_agents.release(conversation_key(card.id))

    async def agent_for(self, member: AgentSetup, attempts: int) -> Agent:
        """A model's last attempt goes to the large one, on the conversation that it has."""
        config = self.engine.config
        is_last = attempts >= max(config.limits.attempts, 1)
        if is_last and LARGE_MODEL in config.models and isinstance(member.agent, LoopAgent):
            return await self._agent(LARGE_MODEL)
        return member.agent

    @asynccontextmanager
    async def hub(
        self, member: AgentSetup, workspace: Workspace, journal: Journal, proposals: Proposals
    ) -> AsyncIterator[Hub]:
        async def help_with(task: str) -> Finished | GaveUp:
            subtask = self.subtask(member, hub, journal.beside("helper"))
            return await subtask.run(prompt.text("helper", task=task))

        callbacks = CardCallbacks(partial(self._log, journal), proposals.add, help_with)
        async with self.toolbox.hub(
            workspace, member.toolset, member.room, member.policy, callbacks
        ) as hub:
            yield hub

    def subtask(self, member: AgentSetup, hub: Hub, journal: Journal) -> Subtask:
        """It looks at the workspace that `hub` reaches."""
        log = partial(self._log, journal)
        own = replace(hub, toolset=member.toolset, room=member.room, policy=member.policy, log=log)
        release = partial(self.models.release, journal.key)
        return Subtask(member.agent, member.prefix, own, journal, self.folder_rules, release)

    async def _agent(self, tier: str) -> Agent:
        summaries = SMALL_MODEL if SMALL_MODEL in self.engine.config.models else tier
        return LoopAgent(
            await self.models.get(tier), await self.models.get(summaries, for_tools=False)
        )

    async def _start(self, tier: str, window: int | None) -> tuple[ToolSet, Prefix]:
        toolset = self.toolbox.toolset(self.engine.config.model_named(tier).tools)
        budget = repo_map.budget_for(window)
        offered = self.toolbox.skills if any(tool.name == SKILL for tool in toolset.shown) else {}
        prefix = prompt.shared_prefix(
            toolset.schemas(),
            rules=self.rules,
            brief=await self._brief(),
            skills=skills.index(offered, budget),
            repo_map=self.engine.redactor.redact(repo_map.repo_map(self.outline, budget)),
        )
        if window and prefix.tokens > _LARGEST_PREFIX * window:
            raise EnvironmentProblem(
                f"The tools, AGENTS.md and skills take about {prefix.tokens:,} tokens. That "
                f"leaves [models.{tier}] no room to work in its window of {window:,}.",
                "Shorten AGENTS.md, offer fewer tools, or serve a larger window.",
            )
        async with self.engine.store.write() as tx:
            last = await tx.get_fact(Fact.LAST_PREFIX, tier)
            await tx.set_fact(Fact.LAST_PREFIX, tier, prefix.digest)
        return toolset, replace(prefix, changed=last not in (None, prefix.digest))

    async def _brief(self) -> str:
        return await self.engine.store.get_fact(Fact.SETTING, "brief") or ""

    async def _log(self, journal: Journal, call: Call, decision: Decision) -> None:
        about = cut(self.engine.redactor.redact(call.about), _LOGGED_CALL_CHARS)
        await journal.write(
            ToolCalled(call.tool, call.server, about, decision.verdict, decision.rule)
        )


async def _outline(engine: Engine, commit: str) -> Outline:
    cache = engine.project.board_folder / "symbols.json"
    return await outline_of(engine.repository.git, commit, cache)
