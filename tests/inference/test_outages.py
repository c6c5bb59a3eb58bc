"""Servers that fail, and servers that differ. Each is scripted from its documentation."""

import asyncio
import re
import socket
from contextlib import contextmanager

import pytest

from board.errors import InvalidInput
from subagents.clock import WorkClock, waiting
from subagents.inference import retries
from tests.support.model_client import ask, connected
from tests.support.scripted_server import Step, call, finish, in_order, write

DOWN = Step(status=503)


@contextmanager
def no_server():
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        yield f"http://127.0.0.1:{unused.getsockname()[1]}/v1"


def with_fallback(agent, other_server):
    agent.configure(f'[models]\ndefault.fallback = "cloud"\ncloud.base_url = "{other_server.url}"')
    other_server.scripts["a"] = [write("from-the-cloud"), finish()]


def test_retry_after_is_honoured(agent, server, monkeypatch):
    pauses, sleep = [], asyncio.sleep
    monkeypatch.setattr(retries.asyncio, "sleep", lambda s: pauses.append(s) or sleep(0))
    busy = Step(status=429, headers={"Retry-After": "42"})
    server.scripts["a"] = in_order(busy, write("a"), finish())
    agent.run()
    assert 42 in pauses


def test_a_failing_server_is_retried_and_then_fallen_back_from(agent, server, other_server):
    with_fallback(agent, other_server)
    server.scripts["a"] = [DOWN]
    agent.run()
    assert "is failing (HTTP 503" in agent.notices
    assert "from-the-cloud" in agent.workspace.files and len(server.requests) >= 3


def test_a_run_starts_on_the_fallback_if_need_be(agent, other_server, monkeypatch):
    with_fallback(agent, other_server)
    with no_server() as url:
        monkeypatch.setenv("FLEET_BASE_URL", url)
        agent.run()
    assert "from-the-cloud" in agent.workspace.files


@pytest.mark.parametrize(
    ("name", "wanted"), [("default", "on itself"), ("clod", "no [models.clod]")]
)
def test_a_fallback_must_be_another_tier_that_exists(agent, name, wanted):
    agent.configure(f'models.default.fallback = "{name}"')
    with pytest.raises(InvalidInput, match=re.escape(wanted)):
        agent.run()


@pytest.mark.smoke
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


def test_a_model_that_cannot_call_tools_is_refused_before_any_card_starts(project):
    project.server.models[0]["owned_by"] = "vllm"
    project.server.trial = Step(text="Yes!", finish_reason="stop")
    project.add("a")
    said = project.fleet("run", code=2)
    assert "--tool-call-parser" in said and "tool_choice" not in said
    asked = [(each["tool_choice"], "response_format" in each) for each in project.server.trials]
    assert asked == [("auto", False), ("required", False), ("auto", True)]
    assert [event["type"] for event in project.events("a")] == ["card_added"]
    project.server.trial = call("ready", answer="yes")
    project.fleet("run")
    project.add("b")
    project.fleet("run")
    assert len(project.server.trials) == 4
    assert project.server.requests[0]["tools"][0]["function"]["strict"] is True


def as_ollama(server, window):
    def load(request):
        loaded = {"name": f"{request['model']}:latest", "context_length": window}
        server.routes["/api/ps"] = {"models": [loaded]}

    server.models = [{"id": "coder", "owned_by": "library"}]
    shown = {"parameters": 'stop        "<end>"\ntemperature 0.6'}
    server.routes = {"/api/ps": {"models": []}, "/api/generate": load, "/api/show": lambda _: shown}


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


async def test_ollama_is_sent_the_models_own_sampling_settings(server):
    as_ollama(server, 16384)
    for given in (None, 0):
        async with connected(server, finish(), temperature=given) as client:
            await ask(client)
    assert [(each["temperature"], each["top_p"]) for each in server.raw] == [(0.6, 0.9), (0, 0.9)]
