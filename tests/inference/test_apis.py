"""The three APIs, through the makers' own SDKs. The server and the model are scripted."""

import json
from dataclasses import replace

import pytest

from board.errors import EnvironmentProblem
from subagents.inference import servers
from subagents.inference.apis import selection
from subagents.inference.endpoint import Endpoint, Price
from subagents.inference.failures import BrokenReply, Busy
from subagents.model import RequestRejected
from tests.support.model_client import answered, ask, connected
from tests.support.scripted_server import Step, call, finish, write

LOOK = call("read", path="a")


def thinking(step, thought="Hm."):
    return replace(step, thought=thought, text="I will.")


def test_a_card_lands_and_its_thoughts_go_back_whole_after_a_restart(project, api):
    project.configure(f'models.default.api = "{api}"')
    slip = Step([("write", '{"file_path": "a", "content": "x"}')])
    steps = [thinking(slip, "First."), thinking(call("ask", question="?"), "Second."), finish()]
    project.add("a", steps=steps)
    project.fleet("run", code=3)
    project.fleet("answer", "a", "Yes")
    project.fleet("run")
    first, second = project.server.requests[-1]["messages"][2::2]
    assert (first["reasoning"], second["reasoning"]) == ("First.", "Second.")
    assert json.loads(first["tool_calls"][0]["function"]["arguments"])["path"] == "a"
    assert project.landed() == ["a"] and not project.server.refusals
    assert list(project.card("a")["usage"].values()) == [300, 180, 30]


async def test_responses_stores_nothing_and_marks_the_shared_prefix(server):
    async with connected(server, thinking(LOOK), api="responses") as client:
        await ask(client, *answered((await ask(client)).message))
    first, second = server.raw
    system, _, reasoning, message, function_call, _ = second["input"]
    assert second["store"] is False and first["prompt_cache_key"] == second["prompt_cache_key"]
    assert system["content"][0]["prompt_cache_breakpoint"] == {"mode": "explicit"}
    assert reasoning["encrypted_content"] and message["phase"] == "commentary"
    assert function_call["id"].startswith("fc_") and second["tools"][0]["strict"] is False


async def test_anthropic_marks_the_shared_prefix_and_the_last_block(server):
    async with connected(server, LOOK, api="anthropic") as client:
        await ask(client)
    (body,) = server.raw
    assert body["system"][0]["cache_control"] == body["cache_control"] == {"type": "ephemeral"}
    assert server.headers[0]["anthropic-version"]


async def test_cache_reads_and_writes_have_their_own_prices(server, api):
    server.usage["prompt_tokens_details"]["cache_write_tokens"] = 30
    price = Price(input=1e6, cached=1e5, cache_write=2e6, output=5e6)
    async with connected(server, LOOK, api=api, price=price) as client:
        assert (await ask(client)).cost == 10 * 1 + 60 * 0.1 + 30 * 2 + 10 * 5


@pytest.mark.parametrize("headers", [{}, {"Authorization": "Bearer mine", "X-Team": "a"}])
async def test_a_server_gets_only_the_headers_of_the_config(server, api, headers, monkeypatch):
    for name in ("OPENAI_API_KEY", "OPENAI_ORG_ID", "ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN"):
        monkeypatch.setenv(name, "private")
    monkeypatch.setenv("ANTHROPIC_CUSTOM_HEADERS", "X-Secret: private")
    async with connected(server, LOOK, api=api, headers=headers) as client:
        await ask(client)
    (sent,) = server.headers
    assert "private" not in str(sent)
    assert [sent[name] for name in ("Authorization", "X-Team")] == [
        headers.get("Authorization"),
        headers.get("X-Team"),
    ]


async def test_a_conversation_moves_between_models_and_apis(server, other_server, api):
    odd_id = {"id": "functions.read:0", "function": {"name": "read", "arguments": "{}"}}
    async with connected(server, Step(deltas=[{"tool_calls": [odd_id]}], thought="Mine.")) as first:
        turns = answered((await ask(first)).message)
    async with connected(other_server, thinking(LOOK), api=api, model="other") as second:
        turns += answered((await ask(second, *turns)).message)
        await ask(second, *turns)
    foreign, own = other_server.requests[-1]["messages"][2::2]
    assert "reasoning" not in foreign and own["reasoning"] == "Hm."
    assert len(call_id := foreign["tool_calls"][0]["id"]) == 9 and call_id.isalnum()
    assert not other_server.refusals


async def test_an_empty_or_unreadable_reply_can_be_sent_back(server, api):
    steps = Step(finish_reason="stop"), Step([("read", '{"path": "a\\d')]), LOOK
    async with connected(server, *steps, api=api) as client:
        turns = [(await ask(client)).message]
        turns.append(replace(turns[0], role="user", text="Go on, caf\udce9."))
        turns += answered((await ask(client, *turns)).message)
        assert turns[2].calls[0].values is None
        await ask(client, *turns)
    assert server.requests[-1]["messages"][2]["content"] and not server.refusals


async def test_a_reply_that_is_cut_off_or_breaks_off_is_seen_as_such(server, api):
    async with connected(server, replace(LOOK, finish_reason="length"), api=api) as client:
        assert (await ask(client)).cut_off
        server.scripts["a"] = [replace(LOOK, finish_reason=None)]
        with pytest.raises(BrokenReply):
            await ask(client)


@pytest.mark.parametrize(
    ("api", "reason"),
    [("chat", "content_filter"), ("responses", "content_filter"), ("anthropic", "refusal")],
)
async def test_a_model_that_declines_is_not_asked_again(server, api, reason):
    async with connected(server, Step(text="No.", finish_reason=reason), api=api) as client:
        with pytest.raises(RequestRejected, match="declined"):
            await ask(client)


@pytest.mark.parametrize(
    ("api", "event"),
    [
        ("anthropic", {"type": "error", "error": {"type": "overloaded_error", "message": "Later"}}),
        ("responses", {"type": "error", "code": "429", "message": "Later"}),
        ("responses", {"type": "error", "code": "rate_limit_exceeded", "message": "Later"}),
        ("responses", {"type": "response.failed", "response": {"error": {"code": "rate_limit"}}}),
    ],
)
async def test_an_error_in_mid_stream_keeps_its_meaning(server, api, event):
    async with connected(server, Step(deltas=[event]), api=api) as client:
        with pytest.raises(Busy):
            await ask(client)


def test_the_api_is_told_from_the_server_where_it_can_be_used(monkeypatch):
    def chosen(host, **settings):
        kind = servers.BY_HOST.get(host, servers.VLLM)
        return selection.choose_api(Endpoint("", kind=kind, **settings))

    assert [chosen(host) for host in ("api.openai.com", "api.anthropic.com", "localhost")] == [
        "responses",
        "anthropic",
        "chat",
    ]
    assert chosen("api.openai.com", extra_body={"seed": 1}) == "chat"
    monkeypatch.setattr(selection, "find_spec", lambda _: None)
    assert chosen("api.openai.com") == "chat"


async def test_a_missing_sdk_names_its_extra(server, monkeypatch):
    monkeypatch.setattr(selection, "find_spec", lambda _: None)
    with pytest.raises(EnvironmentProblem, match=r"\.\[openai\]"):
        async with connected(server, write("a"), api="responses"):
            pass
