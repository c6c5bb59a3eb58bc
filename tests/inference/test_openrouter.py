"""Prompt caching through OpenRouter. The model is scripted."""

import json

import pytest

from board.messages import Message, ToolCall
from tests.support.model_client import ask, connected
from tests.support.scripted_server import Step, call

LOOK = call("read", path="a")
CLAUDE = "anthropic/claude-sonnet-4.5"
WRITE_PRICES = {CLAUDE: "0.00000375", "qwen/plus": "0.0000005", "qwen/open": "0"}
WRITE_PRICES |= {"google/gemini": "0.0000001", "openai/gpt": "0.000002", "z-ai/glm": None}


@pytest.fixture
def openrouter(server):
    server.models = [
        {"id": name, "canonical_slug": name, "pricing": {"input_cache_write": price}}
        for name, price in WRITE_PRICES.items()
    ]
    return server


def turn(*results):
    calls = tuple(ToolCall(str(n), "read", "{}") for n in range(len(results)))
    answers = (Message("tool", text, call_id=str(n)) for n, text in enumerate(results))
    return [Message("assistant", "", calls), *answers]


def marked(body):
    parts = (p for m in body["messages"] if isinstance(m["content"], list) for p in m["content"])
    return [part["text"] for part in parts if part.get("cache_control") == {"type": "ephemeral"}]


@pytest.mark.parametrize(
    ("model", "is_marked"),
    [
        (CLAUDE, True),
        ("~anthropic/claude-latest", True),
        ("qwen/plus", True),
        ("qwen/plus:nitro", True),
        ("qwen/open", False),
        ("google/gemini", False),
        ("openai/gpt", False),
        ("z-ai/glm", False),
    ],
)
async def test_only_models_that_need_marks_get_them(openrouter, model, is_marked):
    async with connected(openrouter, LOOK, model=model) as client:
        await ask(client)
        await ask(client, *turn("one"))
    first, second = openrouter.raw
    assert marked(first) == (["Work.", "Your task: a"] if is_marked else [])
    assert first["session_id"] == second["session_id"] and "cache_control" not in first


@pytest.mark.parametrize(
    ("turns", "wanted"),
    [
        (turn("a"), ["Your task: a", "a"]),
        (turn("a") + turn("b", "c") + turn("d", "e"), ["c", "e"]),
        (turn("a") + turn("b", ""), ["a", "b"]),
        ([*turn("a"), Message("user", "Go on.")], ["Your task: a", "Go on."]),
    ],
)
async def test_the_prefix_and_the_ends_of_the_last_two_requests_are_marked(
    openrouter, turns, wanted
):
    async with connected(openrouter, LOOK, model=CLAUDE) as client:
        await ask(client, *turns)
    assert marked(openrouter.raw[-1]) == ["Work.", *wanted]


async def test_a_request_that_none_follows_writes_nothing_to_the_cache(openrouter):
    openrouter.scripts["summary"] = [Step(text="Notes.", finish_reason="stop")]
    async with connected(openrouter, model=CLAUDE) as client:
        await ask(client, tools=())
    assert marked(openrouter.raw[-1]) == []


async def test_another_server_gets_none_of_openrouters_fields(server):
    server.models = [{"id": CLAUDE}]
    async with connected(server, LOOK) as client:
        await ask(client)
    assert "cache_control" not in json.dumps(server.raw) and "session_id" not in server.raw[-1]


@pytest.mark.parametrize(
    ("field", "words"),
    [
        ("cache_control", "cache_control: Extra inputs are not permitted"),
        ("cache_control", "messages[0].content must be a string"),
        ("session_id", "Unknown field session_id"),
    ],
)
async def test_a_field_that_a_proxy_refuses_is_left_out(openrouter, field, words):
    def answer(_):
        return Step(status=400, text=words) if field in json.dumps(openrouter.raw[-1]) else LOOK

    async with connected(openrouter, answer, model=CLAUDE) as client:
        await ask(client)
        await ask(client)
    assert [field in json.dumps(body) for body in openrouter.raw] == [True, False, False]
