"""Whatever a model server sends, the agent goes on and the board can be read afterwards."""

import math

import pytest

from board.errors import EnvironmentProblem, Outage
from board.events import ModelReplied
from board.usage import Usage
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
def test_a_token_count_that_makes_no_sense_is_unknown(agent, server, given, stored):
    prompt, cached, completion = given
    server.usage = {
        "prompt_tokens": prompt,
        "prompt_tokens_details": {"cached_tokens": cached},
        "completion_tokens": completion,
    }
    server.scripts["a"] = [write("a"), finish()]
    agent.run()
    assert agent.card().spent.usage == Usage(*stored)


@pytest.mark.parametrize("call_id", [7, ["x"], "\ud800"])
def test_odd_ids_and_reasoning_details_are_stored_and_sent_back(agent, server, call_id):
    ((name, arguments),) = write("a").calls
    deltas = [
        {"reasoning_details": "text"},
        {"reasoning_details": [1, None, {"text": "\ud800", "score": math.nan}]},
        {"tool_calls": [{"id": call_id, "function": {"name": name, "arguments": arguments}}]},
    ]
    server.scripts["a"] = [Step(deltas=deltas), finish()]
    agent.run()
    assert len(agent.events(ModelReplied)) == 2
    sent_back = server.requests[-1]["messages"][2]
    assert sent_back["reasoning_details"] == [{"text": "\ufffd", "score": None}]


def test_a_call_whose_name_is_not_text_is_the_servers_failure(agent, server):
    server.control = broken = Step(deltas=[{"tool_calls": [{"function": {"name": 5}}]}])
    agent.configure("models.default.patience = 0")
    server.scripts["a"] = [broken]
    with pytest.raises(Outage, match="not a stream of the chat API"):
        agent.run()


def test_a_model_list_or_a_cache_that_makes_no_sense_is_ignored(agent, server):
    assert (
        Metrics('vllm:cache_config_info{block_size="0",kv_cache_size_tokens="9"} 1').caches() == []
    )
    server.models = [{"id": 1}, {"id": 2}]
    with pytest.raises(EnvironmentProblem, match="lists no model"):
        agent.run()


def test_an_external_agents_absurd_cost_is_ignored(project, external_agent):
    project.configure(external_agent.table())
    external_agent.add("a", [["write", "a"], ["cost", 0.25], ["cost", -1], ["cost", math.inf]])
    project.fleet("run")
    assert project.card("a")["cost"] == 0.25


@pytest.mark.parametrize("arguments", ['{"path": "a", ', "[1]", r'{"path": "\ud800"}'])
def test_a_call_whose_arguments_cannot_be_read_is_sent_back_with_none(agent, server, arguments):
    server.scripts["a"] = [Step([("write", arguments)]), finish()]
    agent.run()
    (sent_back,) = server.requests[-1]["messages"][2]["tool_calls"]
    assert sent_back["function"] == {"name": "write", "arguments": "{}"}
