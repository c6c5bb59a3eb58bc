"""Models that slip. The model is scripted."""

import json

import pytest

from subagents import loop_detection
from tests.support.scripted_server import Step, bash, call, finish, in_order, write


def text(said, finish_reason="stop"):
    return Step(text=said, finish_reason=finish_reason)


def test_calls_written_as_text_are_run_unless_they_were_cut_off(project):
    def hermes(path):
        arguments = {"file_path": path, "content": "x"}
        return f"<tool_call>{json.dumps({'name': 'write', 'arguments': arguments})}</tool_call>"

    qwen = "<function=finish>\n<parameter=summary>\nDone.\n</parameter>\n</function>"
    project.add("a", steps=[text(hermes("cut"), "length"), text(hermes("whole")), text(qwen)])
    project.fleet("run")
    assert project.files() == {"README.md", "whole"} and project.card("a")["summary"] == "Done."


@pytest.mark.parametrize("field", ["reasoning", "reasoning_content"])
def test_reasoning_goes_back_as_it_came_even_after_a_restart(project, field):
    detail = {"type": "reasoning.encrypted", "data": "abc"}
    thoughts = [{field: " First,\n"}, {field: "ask. ", "reasoning_details": [detail]}]
    project.add(
        "a", steps=[Step(call("ask", question="?").calls, deltas=thoughts), write("a"), finish()]
    )
    project.fleet("run", code=3)
    project.fleet("answer", "a", "Yes")
    project.fleet("run")
    thinking, plain = project.server.requests[-1]["messages"][2::2]
    assert (thinking[field], thinking["reasoning_details"]) == (" First,\nask. ", [detail])
    assert field not in plain


@pytest.mark.parametrize(
    "steps",
    [
        [call("read", path="README.md")],
        [bash("echo failed in $RANDOM.5s; false")],
        [call("read", path=f"missing{n}") for n in range(40)],
        [write("a", "1"), write("a", "2")] * 20,
        [call("search", pattern=f"p{n}") for n in range(5)] * 8,
    ],
    ids=["one action", "timings differ", "one error", "back and forth", "a circle"],
)
def test_a_stuck_agent_gets_one_nudge_and_is_then_stopped(project, steps):
    project.add("a", steps=steps)
    project.fleet("run", code=1)
    assert "stuck" in project.card("a")["reason"] and len(project.server.requests) <= 25
    assert sum(loop_detection.NUDGE in result for result in project.server.results("a")) == 1


def test_a_nudge_that_helps_and_a_retry_let_the_card_go_on(project):
    again = call("read", path="README.md")
    project.add("a", steps=in_order(*[again] * 10, write("a"), finish()))
    project.fleet("run", code=1)
    project.fleet("retry", "a")
    project.fleet("run")
    assert project.landed() == ["a"]


def test_new_edits_between_one_failing_test_are_no_rut():
    turns = [turn for n in range(30) for turn in (f"edit {n}", "the test fails")]
    assert {loop_detection.judge(turns[:n]) for n in range(len(turns))} == {
        loop_detection.Verdict.GO_ON
    }


def test_a_repeated_turn_loosens_a_temperature_of_zero_for_the_next(project):
    project.configure("models.default.temperature = 0")
    project.add("a", steps=[write("a"), write("a"), write("a"), write("b"), finish()])
    project.fleet("run")
    assert [each["temperature"] for each in project.server.requests] == [0, 0, 0, 0.8, 0]
