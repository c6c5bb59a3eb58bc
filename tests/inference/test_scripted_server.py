"""The makers' own SDKs can read the scripted server, and it refuses what their APIs refuse."""

import threading
from dataclasses import replace

import anthropic
import openai
import pytest

from tests.support.scripted_server import Step, write

TASK = {"role": "user", "content": "Your task: a"}
STEP = replace(write("a"), text="Writing.", thought="Hm, a file.")
MARK = {"type": "text", "text": "x", "cache_control": {"type": "ephemeral"}}


@pytest.fixture
def claude(server):
    server.scripts["a"] = [STEP, Step(text="Cut", finish_reason="length")]
    tools = [{"name": "write", "input_schema": {"type": "object"}}]
    with anthropic.Anthropic(base_url=server.url.removesuffix("/v1"), api_key="x") as client:
        yield lambda *said: client.messages.stream(
            model="m", max_tokens=9, tools=tools, messages=said
        )


def final(opening):
    with opening as stream:
        return stream.get_final_message()


def test_messages(server, claude):
    server.usage["prompt_tokens_details"]["cache_write_tokens"] = 30
    reply = final(claude(TASK))
    assert (reply.usage.input_tokens, reply.usage.cache_creation_input_tokens) == (10, 30)
    said = {"role": "assistant", "content": [block.to_dict() for block in reply.content]}
    result = {"type": "tool_result", "tool_use_id": reply.content[2].id, "content": "ok"}
    answer = {"role": "user", "content": [result]}
    assert final(claude(TASK, said, answer)).stop_reason == "max_tokens"
    assert server.results("a") == ["ok"]
    for words, messages in {
        "signature": [{**TASK, "content": "Your task: b"}, said, answer],
        "without `tool_result`": [TASK, said, TASK],
        "non-empty": [{**TASK, "content": ""}],
        "maximum of 4": [{**TASK, "content": [MARK] * 5}],
    }.items():
        with pytest.raises(anthropic.BadRequestError, match=words):
            final(claude(*messages))


def test_a_stream_stalls_until_it_is_let_go(server, claude):
    server.scripts["a"] = [Step(text="Wait", stall=(stall := threading.Event()))]
    with claude(TASK) as stream:
        assert next(stream.text_stream) == "Wa"
        stall.set()
        assert stream.get_final_message().stop_reason == "end_turn"


def test_responses(server):
    server.scripts["a"] = [STEP, Step(text="Cut", finish_reason="length")]
    tools = [{"type": "function", "name": "write", "parameters": {}}]

    def ask(*items):
        with (
            openai.OpenAI(base_url=server.url, api_key="x") as client,
            client.responses.stream(model="m", tools=tools, input=items) as stream,
        ):
            return list(stream)[-1].response

    reply = ask(TASK)
    assert (reply.output[1].phase, reply.usage.total_tokens) == ("commentary", 110)
    thought, *rest = [item.to_dict(warnings=False) for item in reply.output]
    result = {"type": "function_call_output", "call_id": rest[1]["call_id"], "output": "ok"}
    assert ask(TASK, thought, *rest, result).incomplete_details.reason == "max_output_tokens"
    assert server.results("a") == ["ok"]
    with pytest.raises(openai.BadRequestError, match="could not be verified"):
        ask(TASK, {**thought, "encrypted_content": None}, *rest, result)
