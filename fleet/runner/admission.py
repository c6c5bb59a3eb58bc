"""Decides whether another card may start now.

A card for the built-in agent needs room in its model server's prefix cache. How much room there is
comes from `subagents.admission`. A card for an external agent needs one of that agent's slots.
"""

from collections.abc import Callable
from dataclasses import dataclass

from board.cards import Card
from board.errors import InvalidInput
from fleet.agents.external_agents import ExternalAgents
from fleet.agents.models import Models
from fleet.agents.prefixes import Prefixes
from fleet.config.roles import BUILD
from fleet.config.schema import Config
from subagents.journal import conversation_key


@dataclass(frozen=True)
class Admission:
    config: Config
    models: Models
    external_agents: ExternalAgents
    prefixes: Prefixes

    @property
    def is_open(self) -> bool:
        """False once the run's budget is spent."""
        return not self.models.spending.exhausted

    def reserve(self, card: Card, urgency: int) -> bool:
        """Reserve room for the card's agent. Returns False if there is none now."""
        spec, key = card.spec, conversation_key(card.id)
        try:
            if self.config.external(spec.agent):
                return self.external_agents.book(spec.agent or BUILD, key)
        except InvalidInput:
            return True  # its role is unknown, so let it start and fail with that reason
        tier = self.config.tier_for(spec.agent, spec.model)
        prefix = self.prefixes.if_built(tier)
        return prefix is None or self.models.book(tier, key, prefix, urgency)

    def release(self, card: Card) -> None:
        self.models.release(conversation_key(card.id))
        self.external_agents.release(conversation_key(card.id))

    def on_capacity(self, callback: Callable[[], None]) -> None:
        """Call this whenever a server may have room for a card that was refused."""
        self.models.on_capacity = callback
