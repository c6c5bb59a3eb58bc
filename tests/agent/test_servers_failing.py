"""Servers that fail, and servers that differ. Each is scripted from its documentation."""

import asyncio
import socket
from contextlib import contextmanager

import pytest

from subagents.clock import WorkClock, waiting
from subagents.inference import replica, servers, wire
from subagents.inference.endpoint import Endpoint
from subagents.inference.stream import StreamedReply
from subagents.messages import Prefix, Request
from tests.support.scripted_server import Step, call, finish, in_order, write

DOWN = Step(status=503)


@contextmanager
def no_server():
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        yield f"http://127.0.0.1:{unused.getsockname()[1]}/v1"


def with_fallback(project, other_server):
    project.configure(
        f'[models]\ndefault.fallback = "cloud"\ncloud.base_url = "{other_server.url}"'
    )
    other_server.scripts["a"] = [write("from-the-cloud"), finish()]


def test_retry_after_is_honoured(project, monkeypatch):
    pauses, sleep = [], asyncio.sleep
    monkeypatch.setattr(replica.asyncio, "sleep", lambda s: pauses.append(s) or sleep(0))
    busy = Step(status=429, headers={"Retry-After": "42"})
    project.add("a", steps=in_order(busy, write("a"), finish()))
    project.fleet("run")
    assert 42 in pauses


def test_a_failing_server_is_retried_and_then_fallen_back_from(project, other_server):
    with_fallback(project, other_server)
    project.add("a", steps=[DOWN])
    assert "is failing (HTTP 503" in project.fleet("run")
    assert "from-the-cloud" in project.files() and len(project.server.requests) >= 3


def test_a_run_starts_on_the_fallback_if_need_be(project, other_server, monkeypatch):
    with_fallback(project, other_server)
    project.add("a")
    with no_server() as url:
        monkeypatch.setenv("FLEET_BASE_URL", url)
        project.fleet("run")
    assert "from-the-cloud" in project.files()


def test_a_fallback_must_be_another_tier_that_exists(project):
    for name, wanted in (("default", "on itself"), ("clod", "no [models.clod]")):
        project.configure(f'[models.default]\nfallback = "{name}"')
        assert wanted in project.fleet("run", code=2)


def test_an_outage_pauses_the_fleet_and_costs_no_card_anything(project):
    for card in "ab":
        project.add(card, steps=in_order(write(card), *[DOWN] * 12, finish()))
    said = project.fleet("run")
    assert "paused" in said and "is back" in said
    assert [project.card(card)["attempts"] for card in project.landed()] == [0, 0]


async def test_waiting_is_not_work():
    clock = WorkClock()
    async with clock.running(1000):
        with waiting():
            clock.lap()
            assert clock.lap() == 0
    assert clock.lap() > 0


@pytest.mark.slow
def test_a_request_that_alone_breaks_the_server_fails_only_its_card(project, monkeypatch):
    monkeypatch.setattr(replica, "BACKOFF_SECONDS", (0,))
    server = project.server

    def others_are_answered(_):
        # Its reply is in once it has asked again.
        with server.asked:
            seen = len(server.requests_of("good"))
            server.asked.wait_for(lambda: len(server.requests_of("good")) > seen + 1, 60)
        return Step(status=500)

    def until_the_other_has_failed(request):
        over = len(server.requests_of("bad")) >= 4 and '"failed"' in project.elsewhere(
            "list", "--json"
        )
        return finish() if over else write(f"f{len(request['messages'])}")

    project.add("bad", steps=[others_are_answered])
    project.add("good", steps=[until_the_other_has_failed])
    project.fleet("run", code=1)
    assert "this card's request alone" in project.card("bad")["reason"]
    assert project.landed() == ["good"]


def test_a_model_that_cannot_call_tools_is_refused_before_any_card_starts(project):
    project.server.models[0]["owned_by"] = "vllm"
    project.server.trial = Step(text="Yes!", finish_reason="stop")
    project.add("a")
    said = project.fleet("run", code=2)
    assert "--tool-call-parser" in said and 'tool_choice = "required"' in said
    assert [event["type"] for event in project.events("a")] == ["card_added"]
    project.server.trial = call("ready", answer="yes")
    project.fleet("run")
    project.add("b")
    project.fleet("run")
    assert len(project.server.trials) == 3
    assert project.server.requests[0]["tools"][0]["function"]["strict"] is True


def test_doctor_names_the_fix_for_each_lack(project):
    server = project.server
    server.models[0]["owned_by"] = "sglang"
    assert project.fleet("doctor").count("✓   ") == 4
    del server.usage["prompt_tokens_details"]
    server.trial = Step(text='<tool_call>{"name": "ready", "arguments": {}}</tool_call>')
    said = project.fleet("doctor")
    assert "--enable-cache-report" in said and "--tool-call-parser" in said
    server.routes["/v1/chat/completions"] = lambda _: {"choices": []}
    assert "Turn streaming on" in project.fleet("doctor", code=2)


def as_ollama(server, window):
    def load(request):
        loaded = {"name": f"{request['model']}:latest", "context_length": window}
        server.routes["/api/ps"] = {"models": [loaded]}

    server.models = [{"id": "coder", "owned_by": "library"}]
    server.routes = {"/api/ps": {"models": []}, "/api/generate": load}


def as_llama_cpp(server, window):
    server.models = [{"id": "coder", "owned_by": "llamacpp", "meta": {"n_ctx_train": 131072}}]
    server.routes = {"/props": {"default_generation_settings": {"n_ctx": window}}}


def as_lm_studio(server, window):
    instance = {"id": "coder", "config": {"context_length": window}}
    server.models = [{"id": "coder", "owned_by": "organization_owner"}]
    server.routes = {"/api/v1/models": {"models": [{"key": "c", "loaded_instances": [instance]}]}}


@pytest.mark.parametrize(
    ("pose", "fix"),
    [
        (as_ollama, "OLLAMA_CONTEXT_LENGTH"),
        (as_llama_cpp, "--ctx-size"),
        (as_lm_studio, "lms load"),
    ],
)
def test_the_window_that_is_really_served_is_found(project, pose, fix):
    project.configure("[models.default]\ncontext = 32768")
    project.add("a")
    pose(project.server, 4096)
    said = project.fleet("run", code=2)
    assert "4,096" in said and fix in said
    pose(project.server, 16384)
    assert "16,384 tokens" in project.fleet("doctor")


def test_a_part_of_the_request_that_a_server_refuses_is_left_out(project):
    def picky(step):
        refusal = Step(status=400, text="Unsupported parameter: 'max_tokens'.")
        return lambda request: refusal if "max_tokens" in request else step

    project.add("a", steps=[picky(write("a")), picky(finish())])
    project.fleet("run")
    assert ["max_completion_tokens" in each for each in project.server.requests] == [
        False,
        True,
        True,
    ]


def test_openai_gets_strict_schemas_in_its_own_form():
    flat = {"properties": {"a": {"type": "string"}, "b": {"type": "integer", "default": 1}}}
    nested = {"properties": {"a": {"type": "object"}}}
    tools = [{"parameters": flat | {"required": ["a"]}}, {"parameters": nested}]
    body = wire.body(Endpoint("", kind=servers.OPENAI), Request("", Prefix(tools, ""), []))
    strict, loose = (tool["function"] for tool in body["tools"])
    assert strict["strict"] and strict["parameters"]["required"] == ["a", "b"]
    assert strict["parameters"]["properties"]["b"] == {
        "anyOf": [{"type": "integer"}, {"type": "null"}]
    }
    assert loose == tools[1]


@pytest.mark.parametrize("index", [{}, {"index": 0}])
def test_calls_with_one_index_or_none_stay_apart(index):
    reply = StreamedReply()
    for name in "ab":
        for piece in ({"id": name, "function": {"name": name}}, {"function": {"arguments": "{}"}}):
            reply.add({"choices": [{"delta": {"tool_calls": [piece | index]}}]})
    reply.add({"usage": {"prompt_tokens": 9}, "timings": {"cache_n": 7}})
    whole = reply.build(Endpoint(""))
    assert [(call.name, call.arguments) for call in whole.message.calls] == [
        ("a", "{}"),
        ("b", "{}"),
    ]
    assert whole.usage.cached_tokens == 7
