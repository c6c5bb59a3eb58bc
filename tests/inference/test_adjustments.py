"""Servers that refuse a part of a request. The refusals are worded as each server words them."""

import json
from dataclasses import replace

import pytest

from board.messages import Message, ToolCall
from board.usage import Usage
from subagents.inference import servers
from subagents.inference.apis.chat_reply import ChatReply
from subagents.inference.apis.tools import tools_for
from subagents.inference.endpoint import Endpoint
from subagents.messages import Prefix, Request
from tests.support.model_client import READ, answered, ask, connected
from tests.support.scripted_server import Step, call, finish, write

LOOK = call("read", path="a")
EMAIL = {"type": "string", "pattern": "^(?!\\.)[a-z.]+@[a-z.]+$", "description": "Whom"}
INVITE = {
    "name": "crm__invite",
    "description": "Invite someone.",
    "parameters": {"type": "object", "properties": {"email": EMAIL}, "oneOf": [{}]},
}
FOREIGN = answered(Message("assistant", "", (ToolCall("1", "read", "{}"),), model="another"))


def refusing(server, words, is_refused, step=LOOK, status=400):
    refusal = Step(status=status, text=words)
    return lambda _: refusal if is_refused(json.dumps(server.raw[-1])) else step


@pytest.mark.parametrize(
    ("api", "part", "words"),
    [
        ("chat", '"max_tokens"', "Unsupported parameter: 'max_tokens' is not supported here."),
        ("chat", "stream_options", "Extra inputs are not permitted: stream_options"),
        ("chat", "stream_interval", "Unknown field stream_interval"),
        ("chat", "strict", "Invalid grammar specification: 'triggers'"),
        ("chat", "reasoning_effort", '"coder" does not support thinking'),
        ("chat", "32000", "Invalid max_tokens value, the valid range of max_tokens is [1, 8192]"),
        ("responses", "prompt_cache_breakpoint", "Unknown parameter: 'prompt_cache_breakpoint'."),
        ("responses", "include", "Encrypted content is not supported with this model."),
        ("responses", "temperature", "Unsupported parameter: 'temperature'."),
        ("anthropic", '"any"', 'tool_choice: type "any" is not supported for this model.'),
        ("anthropic", "adaptive", "adaptive thinking is not supported on this model"),
        ("anthropic", "cache_control", "cache_control: Extra inputs are not permitted"),
    ],
)
async def test_a_refused_part_is_left_out_from_then_on(server, api, part, words):
    server.models = [{"id": "coder", "owned_by": "vllm"}]
    settings = {"temperature": 0, "tool_choice": "required", "reasoning_effort": "low"}
    script = refusing(server, words, lambda body: part in body)
    async with connected(server, script, api=api, **settings) as client:
        await ask(client)
        await ask(client)
    assert [part in json.dumps(body) for body in server.raw] == [True, False, False]
    assert len(client.endpoint.adjustments) == 1


def test_a_setting_that_is_refused_is_reported_once(agent, server):
    agent.configure("models.default.temperature = 0")

    def picky(step):
        return refusing(server, "No temperature", lambda body: "temperature" in body, step)

    server.scripts["a"] = [picky(write("a")), picky(finish())]
    agent.run()
    assert agent.notices.count("refuses your temperature") == 1


@pytest.mark.parametrize(
    ("needed", "words"),
    [
        ("thought_signature", "Function call is missing a thought_signature in functionCall parts"),
        ("reasoning_content", "The `reasoning_content` in the thinking mode must be passed back"),
        ("reasoning_content", "thinking is enabled but reasoning_content is missing in message 2"),
    ],
    ids=["Gemini", "DeepSeek", "Moonshot"],
)
async def test_another_models_turns_get_what_this_server_needs(server, needed, words):
    async with connected(server, refusing(server, words, lambda b: needed not in b)) as client:
        assert (await ask(client, *FOREIGN)).message.calls


@pytest.mark.parametrize("api", ["responses", "anthropic"])
async def test_a_thought_that_is_no_longer_valid_is_dropped_and_later_ones_are_kept(server, api):
    async with connected(server, replace(LOOK, thought="Hm."), api=api) as client:
        reply = (await ask(client)).message
        damaged = json.loads(json.dumps(reply.provider_data).replace("Hm.", "Ha."))
        turns = answered(replace(reply, provider_data=damaged))
        turns += answered((await ask(client, *turns, conversation="a")).message)
        await ask(client, *turns, conversation="a")
    thoughts = [each.get("reasoning") for each in server.requests[-1]["messages"][2::2]]
    assert thoughts == [None, "Hm."] and len(server.refusals) == 1


async def test_a_model_with_no_low_effort_keeps_the_users_own(server):
    script = refusing(server, "reasoning_effort low is not supported", lambda b: '"low"' in b)
    async with connected(server, script, reasoning_effort="high") as client:
        await ask(client, think_briefly=True)
    assert server.raw[-1]["reasoning_effort"] == "high" and not client.endpoint.ignored_settings


async def test_only_fleets_own_tools_are_strict(server, api):
    server.models[0]["owned_by"] = "vllm"
    async with connected(server, LOOK, api=api) as client:
        await ask(client, tools=[INVITE, READ])
    invite, read = (each["function"] for each in server.requests[0]["tools"])
    assert read["strict"] and not invite.get("strict")
    assert invite["parameters"] == INVITE["parameters"]


@pytest.mark.parametrize(
    ("status", "words"),
    [
        (400, "input_schema does not support oneOf, allOf, or anyOf at the top level"),
        (500, "JSON schema conversion failed: Unsupported pattern syntax"),
    ],
)
async def test_a_schema_that_the_server_cannot_take_is_made_plain(server, status, words):
    server.models[0]["owned_by"] = "vllm"
    script = refusing(server, words, lambda body: "oneOf" in body, status=status)
    async with connected(server, script) as client:
        await ask(client, tools=[INVITE, READ])
    invite, read = (each["function"] for each in server.requests[-1]["tools"])
    plain = {"email": {"type": "string", "description": "Whom"}}
    assert invite["parameters"] == {"type": "object", "properties": plain} and read["strict"]


def test_openai_gets_strict_schemas_in_its_own_form():
    flat = {"properties": {"a": {"type": "string"}, "b": {"type": "integer", "default": 1}}}
    nested = {"properties": {"a": {"type": "object"}}}
    tools = [{"name": "", "parameters": each} for each in (flat | {"required": ["a"]}, nested)]
    strict, loose = tools_for(Endpoint("", kind=servers.OPENAI), Request("", Prefix(tools, ""), []))
    assert strict["strict"] and strict["parameters"]["required"] == ["a", "b"]
    assert strict["parameters"]["properties"]["b"] == {
        "anyOf": [{"type": "integer"}, {"type": "null"}]
    }
    assert loose == tools[1]


@pytest.mark.parametrize("index", [{}, {"index": 0}])
def test_calls_with_one_index_or_none_stay_apart(index):
    reply = ChatReply()
    for name in "ab":
        for piece in ({"id": name, "function": {"name": name}}, {"function": {"arguments": "{}"}}):
            reply.add({"choices": [{"delta": {"tool_calls": [piece | index]}}]})
    usage = {"prompt_tokens": 9, "completion_tokens": 1, "total_tokens": 15}
    reply.add({"usage": usage, "timings": {"cache_n": 7}})
    whole = reply.build()
    assert [(call.name, call.arguments) for call in whole.message.calls] == [
        ("a", "{}"),
        ("b", "{}"),
    ]
    assert whole.usage == Usage(9, 7, 6)
