"""An agent that repeats itself is nudged, and then stopped. The model is scripted."""

import pytest

from subagents import loop_detection
from subagents.agent import GaveUp
from tests.support.scripted_model import ScriptedModel, results_in
from tests.support.scripted_server import bash, call, finish, in_order, write


@pytest.mark.parametrize(
    "steps",
    [
        [call("read", path="README.md")],
        [bash("pytest")],
        [call("read", path=f"missing{n}") for n in range(40)],
        [write("a", "1"), write("a", "2")] * 20,
        [bash(f"echo {n}") for n in range(5)] * 8,
    ],
    ids=["one action", "timings differ", "one error", "back and forth", "a circle"],
)
def test_a_stuck_agent_gets_one_nudge_and_is_then_stopped(agent, steps):
    async def next_step(request):
        turn = len(results_in(request))
        agent.workspace.commands["pytest"] = f"1 failed in {turn}.5s"
        return steps[min(turn, len(steps) - 1)]

    assert agent.run(model := ScriptedModel(next_step)) == GaveUp(loop_detection.REASON)
    assert len(model.requests) <= 25
    assert sum(loop_detection.NUDGE in result for result in model.results) == 1


def test_a_stuck_card_fails_and_a_retry_lets_it_go_on(project):
    again = call("read", path="README.md")
    project.add("a", steps=in_order(*[again] * 10, write("a"), finish()))
    project.fleet("run", code=1)
    assert "stuck" in project.card("a")["reason"]
    project.fleet("retry", "a")
    project.fleet("run")
    assert project.landed() == ["a"]


def test_new_edits_between_runs_of_one_failing_test_are_not_repetition():
    turns = [turn for n in range(30) for turn in (f"edit {n}", "the test fails")]
    assert {loop_detection.judge(turns[:n]) for n in range(len(turns))} == {
        loop_detection.Reaction.GO_ON
    }


def test_a_repeated_turn_loosens_a_temperature_of_zero_for_the_next(agent, server):
    agent.configure("models.default.temperature = 0")
    server.scripts["a"] = [write("a"), write("a"), write("b"), finish()]
    agent.run()
    assert [each["temperature"] for each in server.requests] == [0, 0, 0.8, 0]
