"""A run's budget of tokens and money. The model is scripted."""

import pytest

from fleet.agents.spending import BudgetSpent, Metered, Spending
from fleet.config.schema import RunBudget
from subagents.messages import Prefix, Request
from subagents.model import NullOutput
from tests.support.scripted_model import ScriptedModel
from tests.support.scripted_server import finish


@pytest.mark.parametrize(
    ("budget", "tokens", "cost", "exhausted"),
    [
        (RunBudget(), 10**9, 10**6, None),
        (RunBudget(tokens=100), 99, 5, None),
        (RunBudget(tokens=100), 100, 0, "budget.tokens = 100"),
        (RunBudget(cost=0.5), 10**9, 0.49, None),
        (RunBudget(tokens=100, cost=0.5), 0, 0.5, "budget.cost = 0.5"),
    ],
)
def test_a_budget_is_spent_once_either_part_is_reached(budget, tokens, cost, exhausted):
    assert Spending(budget, tokens, cost).exhausted == exhausted


async def test_no_request_is_sent_after_the_one_that_spends_the_budget():
    model, spending = ScriptedModel(finish()), Spending(RunBudget(tokens=1))
    metered, request = Metered(model, spending), Request("a", Prefix([{}], "Work."), [])
    reply = await metered.complete(request, NullOutput())
    assert spending.tokens == reply.usage.prompt_tokens + reply.usage.completion_tokens
    with pytest.raises(BudgetSpent):
        await metered.complete(request, NullOutput())
    assert len(model.requests) == 1
