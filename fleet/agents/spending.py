"""A run's budget of tokens and money."""

from dataclasses import dataclass

from board.errors import Outage
from fleet.config.schema import RunBudget
from subagents.messages import Reply, Request
from subagents.model import LiveOutput, Model


class BudgetSpent(Outage):
    pass


@dataclass
class Spending:
    budget: RunBudget
    tokens: int = 0
    cost: float = 0

    @property
    def exhausted(self) -> str | None:
        """Which part of the budget has run out."""
        if self.budget.tokens and self.tokens >= self.budget.tokens:
            return f"budget.tokens = {self.budget.tokens}"
        if self.budget.cost and self.cost >= self.budget.cost:
            return f"budget.cost = {self.budget.cost:g}"
        return None

    def check(self) -> None:
        if self.exhausted:
            raise BudgetSpent("The run's budget is spent.")

    def add(self, tokens: int, cost: float) -> None:
        self.tokens += tokens
        self.cost += cost


@dataclass(frozen=True)
class Metered:
    """A model that takes no new request once the budget is spent."""

    model: Model
    spending: Spending

    @property
    def name(self) -> str:
        return self.model.name

    @property
    def window(self) -> int | None:
        return self.model.window

    async def complete(self, request: Request, live_output: LiveOutput) -> Reply:
        self.spending.check()
        reply = await self.model.complete(request, live_output)
        self.spending.add(reply.computed_tokens(request.estimated_tokens), reply.cost or 0)
        return reply
