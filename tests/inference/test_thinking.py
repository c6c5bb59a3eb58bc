"""Models that think. The model is scripted."""

from dataclasses import replace

import pytest

from subagents.inference.apis.settings import THINKING_REPLY_TOKENS
from tests.support.model_client import answered, ask, connected
from tests.support.scripted_server import Step, call, finish, in_order, write

LOOK = call("read", path="a")
CUT_THOUGHTS = {
    "shown": Step(thought="Let me see.", finish_reason="length"),
    "hidden": Step(finish_reason="length"),
    "in the text": Step(text="<think>Let me see.", finish_reason="length"),
}
CUT = CUT_THOUGHTS["shown"]


def after_thinking(tokens, step, cut=CUT):
    return lambda request: step if request["max_tokens"] > tokens else cut


@pytest.fixture(autouse=True)
def large_window(server):
    server.models[0]["max_model_len"] = 131_072


@pytest.mark.parametrize("cut", CUT_THOUGHTS.values(), ids=CUT_THOUGHTS)
async def test_a_model_gets_more_room_once_it_is_seen_to_think(server, api, cut):
    async with connected(server, cut, api=api) as client:
        assert (await ask(client)).is_cut_off_thinking
        await ask(client)
        await ask(client, estimated_tokens=120_000)
    limits = [request["max_tokens"] for request in server.requests]
    assert limits[:2] == [8192, THINKING_REPLY_TOKENS] and limits[2] < 131_072 - 120_000


async def test_a_model_that_does_not_think_keeps_its_limit(server):
    async with connected(server, Step(text="Well,", finish_reason="length")) as client:
        assert not (await ask(client)).is_cut_off_thinking
        await ask(client, think_briefly=True)
    assert server.raw[0] == server.raw[1]


def test_a_thought_without_end_is_shortened_and_then_named(agent, server):
    server.models[0]["owned_by"] = "vllm"
    server.scripts["a"] = [CUT]
    assert "while thinking" in agent.run().reason
    *_, second, third = server.requests
    assert "reasoning_effort" not in second and third["reasoning_effort"] == "low"
    assert third["thinking_token_budget"] < third["max_tokens"]


def test_the_trial_waits_for_a_long_thought(project):
    project.server.trial = after_thinking(10_000, call("ready", answer="yes"))
    project.add("a")
    project.fleet("run")
    assert len(project.server.trials) == 2
    project.server.trial = CUT
    assert "never stopped thinking" in project.fleet("doctor", code=2)


def test_a_summary_waits_for_a_long_thought(agent, server, other_server):
    agent.configure(f'models.small.base_url = "{other_server.url}"')
    notes = Step(text="<think>Hm.</think>My notes.", finish_reason="stop")
    other_server.scripts["summary"] = [after_thinking(10_000, notes)]
    full = Step(status=400, text="prompt is too long")
    steps = [write(name, name * 3000) for name in "abc"]
    server.scripts["a"] = in_order(*steps, full, full, finish())
    agent.run()
    assert server.requests[-1]["messages"][1]["content"].endswith("notes:\nMy notes.")


def test_an_answer_to_a_question_waits_for_a_long_thought(project):
    cut = CUT_THOUGHTS["in the text"]
    project.add("a", steps=[write("a"), finish(), after_thinking(10_000, finish("Because."), cut)])
    project.fleet("run")
    assert project.fleet("ask", "a", "Why?").strip() == "Because."


def test_thoughts_survive_compaction_where_their_api_allows(agent, server, api):
    agent.configure(f'models.default.api = "{api}"')
    agent.workspace.files["long"] = "a line of text\n" * 1000
    steps = [call("read", path="long"), write("a"), write("b")]
    steps = [replace(step, thought=f"Thought {n}.") for n, step in enumerate(steps)]
    full = Step(status=400, text="prompt is too long")
    server.scripts["a"] = in_order(*steps[:2], full, full, steps[2], finish())
    agent.run()
    thoughts = [each.get("reasoning") for each in server.requests[-1]["messages"][2::2]]
    # Anthropic binds a thought to the text before it, which compaction has changed.
    kept = [None, None] if api == "anthropic" else ["Thought 0.", "Thought 1."]
    assert thoughts == [*kept, "Thought 2."] and not server.refusals


@pytest.mark.parametrize(
    ("api", "wanted"),
    [
        ("chat", {"reasoning_effort": "high"}),
        ("responses", {"reasoning": {"effort": "high"}}),
        ("anthropic", {"thinking": {"type": "adaptive"}, "output_config": {"effort": "high"}}),
    ],
)
async def test_each_api_gets_the_effort_in_its_own_form(server, api, wanted):
    async with connected(server, LOOK, api=api, reasoning_effort="high") as client:
        await ask(client)
    assert {name: server.raw[0][name] for name in wanted} == wanted


SIGNED = {"extra_content": {"google": {"thought_signature": "c2ln"}}}
PART = {"type": "thinking", "thinking": [{"type": "text", "text": "Hm, "}]}
BLOCK = {"type": "thinking", "thinking": "Hm."}
DETAIL = {"type": "reasoning.text", "index": 0}


@pytest.mark.parametrize(
    ("deltas", "wanted"),
    [
        ([SIGNED], SIGNED),
        (
            [{"content": [PART]}, {"content": [PART, {"type": "text", "text": "Yes"}]}],
            {
                "content": [
                    {"type": "thinking", "thinking": [{"type": "text", "text": "Hm, Hm, "}]},
                    {"type": "text", "text": "Yes"},
                ]
            },
        ),
        (
            [
                {"reasoning_details": [DETAIL | each]}
                for each in ({"text": "A"}, {"signature": "s"})
            ],
            {"reasoning_details": [DETAIL | {"text": "A", "signature": "s"}]},
        ),
        (
            [{"thinking_blocks": [BLOCK | each]} for each in ({}, {"signature": "s"}, {})],
            {"thinking_blocks": [BLOCK | {"thinking": "Hm.Hm.", "signature": "s"}, BLOCK]},
        ),
    ],
    ids=["Gemini", "Mistral", "OpenRouter", "LiteLLM"],
)
async def test_what_is_attached_to_a_reply_goes_back_in_its_form(server, deltas, wanted):
    async with connected(server, replace(LOOK, deltas=deltas)) as client:
        await ask(client, *answered((await ask(client)).message))
    sent_back = server.raw[-1]["messages"][2]
    assert {name: sent_back[name] for name in wanted} == wanted


async def test_a_signature_stays_on_its_own_call(server):
    pieces = [{"id": "", "function": {"name": "read", "arguments": "{}"}} for _ in range(2)]
    deltas = [{"tool_calls": [pieces[0] | SIGNED]}, {"tool_calls": [pieces[1]]}]
    async with connected(server, Step(deltas=deltas)) as client:
        await ask(client, *answered((await ask(client)).message))
    first, second = server.raw[-1]["messages"][2]["tool_calls"]
    assert first["extra_content"] == SIGNED["extra_content"] and "extra_content" not in second


@pytest.mark.parametrize("field", ["reasoning", "reasoning_content"])
def test_reasoning_goes_back_as_it_came_even_after_a_restart(agent, server, field):
    detail = {"type": "reasoning.encrypted", "data": "abc"}
    thoughts = [{field: " First,\n"}, {field: "ask. ", "reasoning_details": [detail]}]
    server.scripts["a"] = [replace(call("ask", question="?"), deltas=thoughts), LOOK, finish()]
    agent.run()
    agent.answer("Yes")
    agent.run()
    thinking, plain = server.requests[-1]["messages"][2::2]
    assert (thinking[field], thinking["reasoning_details"]) == (" First,\nask. ", [detail])
    assert field not in plain
