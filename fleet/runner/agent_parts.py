"""Builds the parts that agents need: models, tools and prompts."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass, replace
from typing import Self

from board.events import ToolsListed
from fleet.agents.external_agents import ExternalAgents
from fleet.agents.factory import AgentFactory
from fleet.agents.hubs import Hubs
from fleet.agents.models import Models
from fleet.agents.prefixes import Prefixes
from fleet.agents.toolbox import Toolbox
from fleet.attempt.session import SessionParts
from fleet.briefing.lessons import Lessons
from fleet.briefing.outline import cache_of, outline_of
from fleet.briefing.rules import ROOT, find_rules
from fleet.config.roles import REVIEWER
from fleet.gates.reviewer import Reviewer
from fleet.project import Project
from fleet.runner.landing_parts import LandingParts
from fleet.workspaces import in_clean_checkout
from subagents.model import Model


@dataclass(frozen=True)
class AgentParts:
    parts: LandingParts
    models: Models

    @classmethod
    def of(cls, parts: LandingParts, replay_model: Model | None = None) -> Self:
        """The models stay open for as long as `parts` does."""
        models = Models(parts.config, parts.store, parts.notices, parts.exits, replay_model)
        return cls(parts, models)

    @asynccontextmanager
    async def toolbox(self, commit: str, project: Project | None = None) -> AsyncIterator[Toolbox]:
        """Start every MCP server in a checkout of the commit, and list its tools.

        Skills and servers are looked for in the checkout of `project`, by default the user's.
        """
        parts = self.parts
        async with Toolbox(parts.config, project or parts.project, parts.redactor) as toolbox:
            await in_clean_checkout(parts.workspaces, commit, toolbox.discover)
            await parts.store.record(ToolsListed(toolbox.listing()))
            toolbox.require_all()
            yield toolbox

    async def session_parts(self, toolbox: Toolbox, commit: str) -> SessionParts:
        """What agents need to work on the project, with a map of it as it is at the commit."""
        parts, models = self.parts, self.models
        config, repository = parts.config, parts.project.repository
        known = tuple(each.id for each in await parts.store.directives() if not each.is_decision)
        rules = await find_rules(repository.git, toolbox.read)
        outline = await outline_of(repository, commit, cache_of(parts.project))
        await parts.notices.post(*toolbox.check_names(), *toolbox.notices)
        prefixes = Prefixes(config, parts.store, toolbox, rules.pop(ROOT, ""), outline, known)
        external_agents = ExternalAgents(
            config, parts.workspaces, commit, parts.redactor, parts.notices, models.spending
        )
        agents = AgentFactory(config, models, external_agents, prefixes)
        parts.rules_watch.nested.update(rules)
        hubs = Hubs(toolbox, models, parts.rules_watch.nested)
        reviewer = Reviewer(agents, hubs) if REVIEWER in config.agents else None
        verifier = replace(parts.verifier, reviewer=reviewer)
        lessons = Lessons(parts.cards, repository)
        return SessionParts(config, agents, hubs, parts.workspaces, verifier, outline, lessons)
