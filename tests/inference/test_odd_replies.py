"""Whatever a model server sends, the card lands and the board can be read afterwards."""

import math

import pytest

from subagents.inference.metrics import Metrics
from tests.support.scripted_server import Step, finish, write


@pytest.mark.parametrize(
    ("given", "stored"),
    [
        (("100", 60.0, "10"), (200, 120, 20)),
        ((100, 500, -1), (200, 200, None)),
        ((math.nan, True, 10**400), (None, None, None)),
        (([], {}, "many"), (None, None, None)),
    ],
)
def test_a_token_count_that_makes_no_sense_is_unknown(project, given, stored):
    prompt, cached, completion = given
    project.server.usage = {
        "prompt_tokens": prompt,
        "prompt_tokens_details": {"cached_tokens": cached},
        "completion_tokens": completion,
    }
    project.add("a")
    project.fleet("run")
    assert tuple(project.card("a")["usage"].values()) == stored


@pytest.mark.parametrize("call_id", [7, ["x"], "\ud800"])
def test_odd_ids_and_reasoning_details_are_stored_and_sent_back(project, call_id):
    ((name, arguments),) = write("a").calls
    deltas = [
        {"reasoning_details": "text"},
        {"reasoning_details": [1, None, {"text": "\ud800", "score": math.nan}]},
        {"tool_calls": [{"id": call_id, "function": {"name": name, "arguments": arguments}}]},
    ]
    project.add("a", steps=[Step(deltas=deltas), finish()])
    project.fleet("run")
    assert len(project.events("a", "reply")) == 2
    sent_back = project.server.requests[-1]["messages"][2]
    assert sent_back["reasoning_details"] == [{"text": "\ufffd", "score": None}]


def test_a_call_whose_name_is_not_text_is_the_servers_failure(project):
    project.server.control = broken = Step(deltas=[{"tool_calls": [{"function": {"name": 5}}]}])
    project.configure("models.default.patience = 0")
    project.add("a", steps=[broken])
    assert "not a stream of the chat API" in project.fleet("run", code=4)
    assert project.statuses() == {"a": "ready"}


def test_a_model_list_or_a_cache_that_makes_no_sense_is_ignored(project):
    assert (
        Metrics('vllm:cache_config_info{block_size="0",kv_cache_size_tokens="9"} 1').caches() == []
    )
    project.server.models = [{"id": 1}, {"id": 2}]
    project.add("a")
    assert "lists no model" in project.fleet("run", code=2)


@pytest.mark.slow
def test_an_external_agents_absurd_cost_is_ignored(project, external_agent):
    project.configure(external_agent.table())
    external_agent.add("a", [["write", "a"], ["cost", 0.25], ["cost", -1], ["cost", math.inf]])
    project.fleet("run")
    assert project.card("a")["cost"] == 0.25
