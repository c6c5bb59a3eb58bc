"""A failure stops the run, fails one card or is retried, by whose fault it is. All is scripted."""

import asyncio
import threading

import pytest

from board.errors import EnvironmentProblem, Outage
from subagents.agent import Finished
from subagents.clock import WorkClock
from subagents.inference import http, stream_watch
from subagents.inference.endpoint import Endpoint
from subagents.inference.failures import (
    BrokenReply,
    Busy,
    CacheFull,
    Refusal,
    ServerError,
    Stalled,
    TransientError,
)
from subagents.inference.stream_watch import StreamWatch
from subagents.inference.throttle import Throttle
from subagents.model import NullOutput, WindowFull
from tests.support.model_client import ask, connected
from tests.support.scripted_server import Step, finish, in_order, together, write

CHOKE = Step(status=500, text="XML syntax error on line 12: unexpected end")
CACHE_FULL = Step(status=500, text="Context size has been exceeded.")


@pytest.mark.parametrize(
    ("status", "words", "meaning"),
    [
        (400, "prompt is too long: 213462 tokens > 200000 maximum", WindowFull),
        (400, "Your input exceeds the context window of this model.", WindowFull),
        (400, "The input token count (1196265) exceeds the maximum number allowed", WindowFull),
        (400, "This model's maximum prompt length is 131072", WindowFull),
        (400, "Please reduce the length of the messages or completion.", WindowFull),
        (400, "Input is too long for requested model.", WindowFull),
        (400, "Current length is 9000 while limit is 8192", WindowFull),
        (400, "Your request exceeded model token limit: 262144", WindowFull),
        (400, "Range of input length should be [1, 129024]", WindowFull),
        (400, "request (9000 tokens) exceeds the available context size", WindowFull),
        (422, "`inputs` tokens + `max_new_tokens` must be <= 4096", WindowFull),
        (413, "", WindowFull),
        (500, "Context size has been exceeded.", CacheFull),
        (429, "Too many tokens, please wait before trying again.", Busy),
        (429, "You exceeded your current quota. Please retry in 20s. RESOURCE_EXHAUSTED", Busy),
        (503, "server busy, please try again. maximum pending requests exceeded", Busy),
        (529, "Overloaded", Busy),
        (429, 'You exceeded your current quota", "code": "insufficient_quota', EnvironmentProblem),
        (400, "Your credit balance is too low to access the Anthropic API.", EnvironmentProblem),
        (400, "Budget has been exceeded! Current cost: 11", EnvironmentProblem),
        (402, "", EnvironmentProblem),
        (429, "AnthropicException - You have reached your API usage limits", EnvironmentProblem),
        (429, "Your project has exceeded its monthly spending cap.", EnvironmentProblem),
        (400, "Function tools are not supported here. Use /v1/responses", EnvironmentProblem),
        (500, "error parsing tool call", BrokenReply),
        (500, "error parsing tool call: raw='Insufficient funds; context_length'", BrokenReply),
        (400, 'did not match schema", "code": "tool_use_failed', BrokenReply),
        (429, "Request too large for gpt on tokens per min (TPM): Limit 30000", WindowFull),
        (400, "`max_tokens` must be less than or equal to `16384`: see context_window", Refusal),
        (403, "This model requires moderation. Your input was flagged for violence", Refusal),
        (403, "Forbidden", EnvironmentProblem),
        (504, "Gateway timeout", TransientError),
        (400, f"Bad field{' .' * 300} in: fix the insufficient funds error", Refusal),
    ],
)
def test_an_error_is_understood_in_each_servers_words(status, words, meaning):
    assert type(ServerError(status, words).explain(Endpoint("", api="chat"))) is meaning


@pytest.mark.parametrize("api", ["chat", "responses", "anthropic"])
@pytest.mark.parametrize(
    ("status", "code"),
    [
        (429, "enforced_spend_limit_reached"),
        (429, "project_spend_limit_exceeded"),
        (400, "blocked_api_access"),
    ],
)
async def test_a_spending_cap_is_known_by_its_code(server, api, status, code):
    capped = Step(status=status, code=code, text="Other words. " * 50)
    async with connected(server, capped, api=api) as client:
        with pytest.raises(EnvironmentProblem, match="spending limit"):
            await ask(client)
    assert len(server.raw) == 1


@pytest.mark.parametrize(
    ("error", "meaning"),
    [
        ({"type": "error", "error": {"type": "billing_error"}}, EnvironmentProblem),
        ({"type": "error", "error": {"type": "overloaded_error"}}, Busy),
        ({"type": "error", "code": "credit_balance_exhausted"}, EnvironmentProblem),
        ({"code": 429}, Busy),
        ({"code": "server_error", "message": "Cannot parse rate_limit.py"}, BrokenReply),
        ({"type": "invalid_request_error", "code": "context_length_exceeded"}, WindowFull),
        ("It broke", BrokenReply),
    ],
)
def test_an_error_in_mid_stream_is_understood_by_its_code(error, meaning):
    assert type(ServerError.in_stream(error).explain(Endpoint("", api="chat"))) is meaning


@pytest.mark.parametrize(
    ("words", "wanted"),
    [("Your credit balance is too low.", "no credit left"), ("Konto leer", "no card in it")],
)
def test_a_refusal_of_every_request_is_not_the_cards_fault(agent, server, words, wanted):
    server.control = Step(status=400, text=words)
    server.scripts["a"] = [server.control]
    with pytest.raises(EnvironmentProblem, match=wanted) as error:
        agent.run()
    assert words in str(error.value)


def test_such_a_refusal_stops_the_run_and_fails_no_card(project):
    project.server.control = refusal = Step(status=400, text="Konto leer")
    for card in "ab":
        project.add(card, steps=[refusal])
    assert "Konto leer" in project.fleet("run", code=2)
    assert set(project.statuses().values()) == {"ready"}


@pytest.mark.parametrize("failure", [CHOKE, Step(status=400, text="Invalid prompt")])
def test_a_conversation_that_the_server_chokes_on_fails_alone(agent, server, failure):
    server.scripts = {"bad": [failure], "good": [finish()]}
    bad, good = agent.run_in_turn(["bad", "good"])
    assert failure.text in bad.reason and good == Finished("Did it.")
    assert "is failing" not in agent.notices


def test_a_server_that_chokes_on_everything_is_down(agent, server):
    agent.configure("models.default.patience = 0")
    server.control, server.scripts["a"] = CHOKE, [CHOKE]
    with pytest.raises(Outage, match="keeps failing"):
        agent.run()


def test_a_full_shared_cache_throttles_and_compacts_nothing(project):
    both = together(2)
    for card in "ab":
        project.add(card, steps=in_order(both(CACHE_FULL), write(card), finish()))
    project.fleet("run", "--jobs", "2")
    assert len(project.server.requests) == 6 and not project.events("a", "compacted")


async def test_after_an_overflow_fewer_requests_go_at_once():
    throttle, in_flight, peaks = Throttle(), set(), []

    async def send(name, failure=None):
        async with throttle.slot():
            in_flight.add(name)
            await asyncio.sleep(0)
            peaks.append(len(in_flight))
            in_flight.remove(name)
            if failure:
                raise failure

    await asyncio.gather(*(send(n, CacheFull("")) for n in range(4)), return_exceptions=True)
    peaks.clear()
    await asyncio.gather(*map(send, range(6)))
    assert max(peaks) == 2


def test_a_conversation_that_fills_the_cache_alone_is_too_long(agent, server):
    server.scripts["a"] = [CACHE_FULL]
    assert "window" in agent.run().reason


async def test_a_stalled_stream_is_cut(server, api):
    stalled = Step(text="Let me", stall=threading.Event())
    async with connected(server, stalled, api=api, stall_seconds=0.01) as client:
        with pytest.raises(Stalled, match=r"nothing for 0\.01 s"):
            await ask(client)


def test_a_server_that_keeps_stalling_is_down(agent, server):
    agent.configure("[models.default]\nstall = 0.01\npatience = 0")
    server.scripts["a"] = [Step(text="Let me", stall=threading.Event())]
    with pytest.raises(Outage, match="sent nothing"):
        agent.run()
    assert len(server.requests) == 2


@pytest.mark.parametrize("is_thinking", [False, True])
async def test_a_queue_or_a_hidden_thought_may_be_silent_for_longer(is_thinking, monkeypatch):
    monkeypatch.setattr(stream_watch, "FIRST_TEXT_SECONDS", 0.02)
    watch = StreamWatch(NullOutput(), 0, stall_seconds=0.01)
    with pytest.raises(Stalled, match=r"nothing for 0\.02 s"):
        async with watch.running():
            watch.is_thinking = is_thinking
            watch.add("So" if is_thinking else "")
            await asyncio.Event().wait()


async def test_a_servers_silence_is_not_the_agents_work(monkeypatch):
    monkeypatch.setattr(stream_watch, "_SILENT_WORK_SECONDS", 0)
    clock, watch = WorkClock(), StreamWatch(NullOutput(), 0, stall_seconds=0.01)
    async with clock.running(1000):
        with pytest.raises(Stalled):
            async with watch.running():
                watch.add("So")
                try:
                    await asyncio.Event().wait()
                finally:
                    clock.lap()
                    worked_while_silent = clock.lap()
        assert worked_while_silent == 0 < clock.lap()


async def test_an_endless_stream_is_cut(server, api, monkeypatch):
    async with connected(server, Step(text="word " * 110_000), api=api) as client:
        with pytest.raises(BrokenReply, match="500,000 characters"):
            await ask(client)
        monkeypatch.setattr(http, "MAX_RESPONSE_BYTES", 1000)
        with pytest.raises(TransientError, match="MiB"):
            await ask(client)


@pytest.mark.parametrize("details", [None, {"cached_tokens": 0}])
def test_a_server_that_reports_no_cache_hits_does_not_use_up_a_cards_tokens(agent, server, details):
    server.usage |= {"prompt_tokens": 1000, "prompt_tokens_details": details}
    server.scripts["a"] = [*(write(name) for name in "abcd"), finish()]
    agent.run()
    card = agent.card()
    assert card.spent.usage.prompt_tokens == 5000
    assert card.progress.limit_usage(None).effort.tokens == 1000 + 5 * 10
