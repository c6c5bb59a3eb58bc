"""A run's budget of tokens and money. The model is scripted."""

import pytest

from board.errors import FleetError
from fleet.agents.spending import BudgetSpent, Spending
from fleet.config.schema import RunBudget
from subagents.inference.endpoint import Price
from subagents.inference.failures import TransientError
from subagents.model import RequestRejected
from tests.support.model_client import ask, connected
from tests.support.scripted_server import Step, after, finish, text, write

A_COIN_A_TOKEN = Price(*[1e6] * 4)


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


async def test_no_request_is_sent_after_the_one_that_spends_the_budget(server):
    spending = Spending(RunBudget(tokens=1))
    async with connected(server, finish(), meter=spending) as client:
        reply = await ask(client)
        with pytest.raises(BudgetSpent):
            await ask(client)
    assert spending.tokens == reply.usage.computed and len(server.requests) == 1


@pytest.mark.parametrize("api", ["chat", "responses", "anthropic"])
@pytest.mark.parametrize(
    ("step", "tokens"),
    [
        (text("abc" * 25, finish_reason=None), 1025),
        (Step(status=500), 1000),
        (Step(status=400), 0),
        (Step(status=401), 0),
        (Step(status=429), 0),
        (Step(status=503), 0),
    ],
)
async def test_a_failed_request_counts_unless_it_was_turned_away(server, api, step, tokens):
    spending = Spending(RunBudget())
    async with connected(server, step, meter=spending, api=api, price=A_COIN_A_TOKEN) as client:
        with pytest.raises((TransientError, RequestRejected, FleetError)):
            await ask(client, estimated_tokens=1000)
    assert spending.tokens == spending.cost == tokens


@pytest.mark.parametrize("api", ["chat", "responses", "anthropic"])
async def test_a_server_that_is_down_costs_nothing(server, api):
    spending = Spending(RunBudget())
    async with connected(server, meter=spending, api=api) as client:
        server.stop()
        with pytest.raises(TransientError):
            await ask(client, estimated_tokens=1000)
    assert spending.tokens == 0


async def test_a_reply_with_no_usage_counts_by_the_estimate(server):
    server.usage, spending = None, Spending(RunBudget())
    async with connected(server, text("Yes."), meter=spending, price=A_COIN_A_TOKEN) as client:
        reply = await ask(client, estimated_tokens=1000)
    assert spending.tokens == spending.cost == 1000 + reply.message.tokens


def test_retries_end_with_the_budget_and_no_card_fails(project):
    project.configure("budget.tokens = 500")
    project.add("a", steps=[text("Half a rep", finish_reason=None)])
    assert "stopped at its budget" in project.fleet("run", code=4)
    assert project.statuses() == {"a": "ready"} and len(project.server.requests) == 1


def test_a_question_counts_towards_the_run_that_is_going_and_no_later_one(project):
    def ask_about_it():
        project.server.scripts["a"][1] = text("It goes well.")
        with project.started("ask", "a", "How goes it?", fresh=True) as asking:
            assert asking.wait() == 0

    # The trial of the model, two turns and the question take 50 tokens each.
    project.configure("budget.tokens = 200")
    project.add("a", steps=[write("a"), after(ask_about_it, write("b")), write("c"), finish()])
    project.fleet("run", code=4)
    assert len(project.server.requests) == 3
    project.fleet("run")
    assert project.landed() == ["a"]
