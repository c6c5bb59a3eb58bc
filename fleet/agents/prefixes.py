"""The start of the prompt that all cards share, built once for each model of a run."""

from dataclasses import dataclass, field, replace

from board.errors import EnvironmentProblem
from board.store import Store
from board.store.facts import Fact
from fleet.agents.toolbox import Toolbox
from fleet.briefing import repo_map, skills
from fleet.briefing.outline import Outline
from fleet.briefing.surroundings import surroundings
from fleet.config.schema import Config
from mcp_servers.hub.toolset import ToolSet
from mcp_servers.skill_server import SKILL
from subagents import prompt
from subagents.messages import Prefix
from subagents.profiles import PROFILES

_MAX_SHARE_OF_WINDOW = 0.6


@dataclass
class Prefixes:
    config: Config
    store: Store
    toolbox: Toolbox
    # The project's rules for all work.
    rules: str
    outline: Outline
    # The ids of the changes to briefs and rules that were made before `rules` was read.
    directives: tuple[str, ...] = ()
    _built: dict[str, tuple[ToolSet, Prefix]] = field(default_factory=dict)

    async def for_tier(self, tier: str, window: int | None) -> tuple[ToolSet, Prefix]:
        if tier not in self._built:
            self._built.setdefault(tier, await self._build(tier, window))
        return self._built[tier]

    async def for_external_agent(self) -> tuple[ToolSet, Prefix]:
        toolset = self.toolbox.external_toolset()
        prefix = prompt.shared_prefix(
            (),
            prompt.text("outside"),
            servers=self.toolbox.instructions_for(toolset),
            rules=self.rules,
            brief=await self._brief(),
        )
        return toolset, replace(prefix, directives=self.directives)

    def if_built(self, tier: str) -> Prefix | None:
        return self._built[tier][1] if tier in self._built else None

    async def _build(self, tier: str, window: int | None) -> tuple[ToolSet, Prefix]:
        model = self.config.model_named(tier)
        profile = PROFILES[model.profile]
        toolset = profile.reworded(self.toolbox.toolset(model.tools))
        names = {tool.name for tool in toolset.shown}
        budget = repo_map.budget_for(window)
        offered = self.toolbox.skills if SKILL in names else {}
        prefix = prompt.shared_prefix(
            toolset.schemas(),
            profile.system,
            surroundings=surroundings(self.config) if "bash" in names else "",
            servers=self.toolbox.instructions_for(toolset),
            rules=self.rules,
            brief=await self._brief(),
            skills=skills.index(offered, budget),
            repo_map=self.toolbox.redactor.redact(repo_map.repo_map(self.outline, budget)),
        )
        if window and prefix.tokens > _MAX_SHARE_OF_WINDOW * window:
            raise EnvironmentProblem(
                f"The tools, rules and skills take about {prefix.tokens:,} tokens. That "
                f"leaves [models.{tier}] no room to work in its window of {window:,}.",
                "Shorten AGENTS.md and the other rules files, offer fewer tools, or serve a "
                "larger window.",
            )
        async with self.store.write() as tx:
            last = await tx.get_fact(Fact.LAST_PREFIX, tier)
            await tx.set_fact(Fact.LAST_PREFIX, tier, prefix.digest)
        changed = last not in (None, prefix.digest)
        return toolset, replace(prefix, changed=changed, directives=self.directives)

    async def _brief(self) -> str:
        return await self.store.get_fact(Fact.SETTING, "brief") or ""
