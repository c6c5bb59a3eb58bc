"""Builds the agent for a role: the built-in loop on its model, or an external agent."""

from dataclasses import dataclass

from fleet.agents.external_agents import ExternalAgents
from fleet.agents.models import Models
from fleet.agents.prefixes import Prefixes
from fleet.config.roles import BUILD, PLAN, REVIEWER
from fleet.config.schema import LARGE_MODEL, SMALL_MODEL, Config
from mcp_servers.hub.toolset import ToolSet
from mcp_servers.permissions.policy import Policy
from mcp_servers.text import DEFAULT_RESULT_CHARS
from subagents import prompt
from subagents.agent import Agent
from subagents.journal import Journal
from subagents.loop import LoopAgent
from subagents.messages import Prefix


@dataclass(frozen=True, slots=True)
class AgentSetup:
    """An agent, with what it is shown and what it may do."""

    agent: Agent
    toolset: ToolSet
    prefix: Prefix
    max_result_chars: int
    policy: Policy
    # The role's prompt, which comes before the card's task.
    instructions: str


@dataclass(frozen=True)
class AgentFactory:
    config: Config
    models: Models
    external_agents: ExternalAgents
    prefixes: Prefixes

    async def create(self, role_name: str | None, own_tier: str | None = None) -> AgentSetup:
        """`own_tier` is a card's own choice of model, which overrides the role's."""
        config, name = self.config, role_name or BUILD
        config.check_choice(name, own_tier)
        role, tier = config.role_named(name), config.tier_for(name, own_tier)
        policy = config.policy_for(role)
        built_in = prompt.text(name) if name in (PLAN, REVIEWER) else ""
        instructions = built_in if role.prompt is None else role.prompt
        if external := config.external(name):
            toolset, prefix = await self.prefixes.for_external_agent()
            agent = await self.external_agents.agent(name, external)
            return AgentSetup(agent, toolset, prefix, DEFAULT_RESULT_CHARS, policy, instructions)
        window = (await self.models.get(tier)).window
        toolset, prefix = await self.prefixes.for_tier(tier, window)
        # At three characters a token, one result takes a little under a quarter of the window.
        max_chars = min(DEFAULT_RESULT_CHARS, window * 2 // 3) if window else DEFAULT_RESULT_CHARS
        return AgentSetup(await self._loop(tier), toolset, prefix, max_chars, policy, instructions)

    async def for_attempt(self, setup: AgentSetup, attempts: int) -> Agent:
        """The card's last attempt goes to [models.large], which continues the conversation."""
        is_last = attempts >= max(self.config.limits.attempts, 1)
        if is_last and LARGE_MODEL in self.config.models and isinstance(setup.agent, LoopAgent):
            return await self._loop(LARGE_MODEL)
        return setup.agent

    def release(self, journal: Journal, *, ended: bool = False) -> None:
        """Give up the conversation's reservation on its model server."""
        self.models.release(journal.key, ended=ended)

    async def _loop(self, tier: str) -> Agent:
        summariser = SMALL_MODEL if SMALL_MODEL in self.config.models else tier
        return LoopAgent(
            await self.models.get(tier), await self.models.get(summariser, for_tools=False)
        )
