"""`fleet doctor` on a model's chat template. The server and its template are scripted."""

import json
from itertools import takewhile
from operator import eq

import pytest

from tests.support.scripted_server import Step, call

READY = call("ready", answer="yes")


def whole(messages):
    return "".join(map(json.dumps, messages))


def without_calls(messages):
    return whole({**each, "tool_calls": None} for each in messages)


def with_a_count_first(messages):
    return whole([messages[0], len(messages), *messages[1:]])


def shared_length(one, other):
    return sum(takewhile(bool, map(eq, one, other)))


def serve(server, template):
    """Count each prompt as this template renders it, with a cache that never evicts."""
    prompts = [""]

    def usage_of(request, _step):
        prompt = template(request["messages"])
        cached = max(shared_length(prompt, each) for each in prompts)
        prompts.append(prompt)
        details = {"cached_tokens": cached // 2}
        return {"prompt_tokens": len(prompt) // 2, "prompt_tokens_details": details}

    server.usage_of = usage_of


@pytest.mark.parametrize(
    ("template", "code", "wanted"),
    [
        (whole, 0, "changes no earlier text"),
        (without_calls, 2, "drops past tool calls"),
        (with_a_count_first, 0, "tokens missed the cache"),
    ],
)
def test_doctor_finds_what_a_template_does_to_past_turns(project, template, code, wanted):
    project.server.models[0]["owned_by"] = "llamacpp"
    serve(project.server, template)
    said = " ".join(project.fleet("doctor", code=code).split())
    assert wanted in said and ("--chat-template-file" in said) == (template is not whole)


def test_doctor_tries_a_second_turn(project):
    refusal = Step(status=400, text="Roles must alternate")
    project.server.trial = lambda request: refusal if len(request["messages"]) > 2 else READY
    said = " ".join(project.fleet("doctor", code=2).split())
    assert "does not take the result of its call" in said and "Roles must alternate" in said


@pytest.mark.smoke
def test_doctor_names_the_fix_for_each_lack(project):
    server = project.server
    server.models[0]["owned_by"] = "sglang"
    del server.usage["prompt_tokens_details"]
    server.trial = Step(text='<tool_call>{"name": "ready", "arguments": {}}</tool_call>')
    said = project.fleet("doctor")
    assert "--enable-cache-report" in said and "--tool-call-parser" in said
    server.routes["/v1/chat/completions"] = lambda _: {"choices": []}
    assert "Turn streaming on" in project.fleet("doctor", code=2)


def test_doctor_tells_a_vllms_owner_which_flag_would_gain_most(project):
    project.server.models[0]["owned_by"] = "vllm"
    labels = 'block_size="16",kv_cache_size_tokens="90000"'
    project.server.routes["/metrics"] = f"vllm:cache_config_info{{{labels}}} 1\n"
    serve(project.server, whole)
    said = " ".join(project.fleet("doctor").split())
    assert "caches 90,000 tokens" in said and "--kv-offloading-size" in said
