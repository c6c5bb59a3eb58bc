"""A run's budget of tokens and money."""

from collections.abc import Callable
from dataclasses import dataclass

from board.errors import Outage
from board.store import Store
from board.store.facts import Fact
from board.store.reader import Reader
from fleet.config.schema import RunBudget

_QUESTIONS = "questions"


class BudgetSpent(Outage):
    pass


@dataclass
class Spending:
    budget: RunBudget
    tokens: int = 0
    cost: float = 0
    # The tokens and the cost that other processes have spent of this budget.
    elsewhere: Callable[[], tuple[int, float]] = lambda: (0, 0)

    @property
    def exhausted(self) -> str | None:
        """Which part of the budget has run out."""
        tokens, cost = self.elsewhere() if self.budget.tokens or self.budget.cost else (0, 0)
        if self.budget.tokens and self.tokens + tokens >= self.budget.tokens:
            return f"budget.tokens = {self.budget.tokens}"
        if self.budget.cost and self.cost + cost >= self.budget.cost:
            return f"budget.cost = {self.budget.cost:g}"
        return None

    def check(self) -> None:
        if self.exhausted:
            raise BudgetSpent("The run's budget is spent.")

    def add(self, tokens: int, cost: float) -> None:
        self.tokens += tokens
        self.cost += cost


def beside_questions(budget: RunBudget, store: Store) -> Spending:
    """Spending that includes `fleet ask` from now on, which runs in a process of its own."""
    tokens_before, cost_before = _spent_on_questions(store)

    def since() -> tuple[int, float]:
        tokens, cost = _spent_on_questions(store)
        return tokens - tokens_before, cost - cost_before

    return Spending(budget, elsewhere=since)


async def record_question(store: Store, spending: Spending) -> None:
    async with store.write() as tx:
        tokens, cost = _spent_on_questions(tx)
        await tx.set_fact(Fact.SPENT, _QUESTIONS, (tokens + spending.tokens, cost + spending.cost))


def _spent_on_questions(board: Reader) -> tuple[int, float]:
    return board.fact_now(Fact.SPENT, _QUESTIONS) or (0, 0)
