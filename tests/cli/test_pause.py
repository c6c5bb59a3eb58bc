"""`fleet pause` and `resume`. The model is scripted."""

import json
import signal
import threading

import pytest

from tests.support.project import read_until, wait_for_process
from tests.support.scripted_server import PATIENCE, after, finish, in_order, write


def pausing(project, step, card_id="a"):
    """A step during which a person pauses the card."""
    return after(lambda: project.elsewhere("pause", card_id), step)


def test_the_turn_under_way_is_kept_and_the_conversation_goes_on(project):
    project.configure("limits.attempts = 0")
    project.add("a", steps=[pausing(project, write("one")), write("two"), finish()])
    project.add("child", "--after", "a")

    assert "fleet resume a" in project.fleet("run", code=3)

    card = project.card("a")
    assert (card["status"], card["need"], card["attempts"]) == ("blocked", "resume", 0)
    assert "one" in project.files(card["branch"]) and len(project.server.requests) == 1
    assert project.card("child")["reason"] == "waits for a (paused)"
    for refused in (["approve", "a"], ["reject", "a"], ["answer", "a", "Yes."]):
        assert "fleet resume a" in project.fleet(*refused, code=1)

    assert "Next: fleet run" in project.fleet("resume", "a")
    project.fleet("run")

    first, second, _ = (each["messages"] for each in project.server.requests_of("a"))
    assert second[:2] == first and [each["role"] for each in second[2:]] == ["assistant", "tool"]
    assert project.landed() == ["a", "child"] and {"one", "two"} <= project.files()


def test_a_card_that_finishes_in_that_turn_does_not_land(project):
    project.add("a", steps=[write("one"), pausing(project, finish()), finish()])
    project.fleet("run", code=3)
    assert project.card("a")["need"] == "resume" and not project.landed()
    project.fleet("resume", "a")
    project.fleet("run")
    assert project.landed() == ["a"] and project.card("a")["attempts"] == 0


def test_a_queued_card_holds_no_other_back_and_a_watching_run_picks_it_up(project):
    project.add("a", "--touches", "*.txt")
    project.add("b", "--touches", "*.txt")
    assert "not paused" in project.fleet("resume", "a", code=1)
    assert project.fleet("pause", "a") == project.fleet("pause", "a")
    with project.started("run", "--watch") as runner:
        read_until(runner, "Watching for cards")
        assert project.landed() == ["b"]
        assert project.fleet("resume", "a") == "Resumed a.\n"
        read_until(runner, "a: landed")
    assert "cannot be paused" in project.fleet("pause", "a", code=1)


def test_resuming_within_the_turn_leaves_the_agent_at_work(project):
    def change_of_mind():
        assert "will pause" in project.elsewhere("pause", "a")
        project.elsewhere("resume", "a")

    project.add("a", steps=[after(change_of_mind, write("one")), finish()])
    project.fleet("run")
    assert len(project.events("a", "card_started")) == 1


@pytest.mark.parametrize("number", [signal.SIGKILL, signal.SIGINT])
def test_a_pause_outlives_the_runner(project, number):
    asked, release = threading.Event(), threading.Event()
    held = after(lambda: asked.set() or release.wait(PATIENCE), write("lost"))
    project.add("a", steps=in_order(held, write("one"), finish()))
    with project.started("run") as runner:
        assert asked.wait(PATIENCE)
        project.fleet("pause", "a")
        runner.send_signal(number)
        runner.wait()
    release.set()

    assert json.loads(project.fleet("status", "--json"))["counts"] == {"paused": 1}
    project.fleet("run", code=3)
    assert len(project.server.requests) == 1
    project.fleet("resume", "a")
    project.fleet("run")
    assert project.landed() == ["a"]


def test_a_paused_race_keeps_all_its_forks(project):
    both_asked = threading.Barrier(2, lambda: project.elsewhere("pause", "a"), PATIENCE)
    steps = [after(both_asked.wait, write("one")), finish()]
    project.add("a", "--best-of", "2", steps=steps)
    project.fleet("run", "--jobs", "2", code=3)
    assert project.card("a")["winner"] is None and not project.events("a", "fork_ended")
    assert {event["fork"] for event in project.events("a", "tool_result")} == {1, 2}
    project.fleet("resume", "a")
    project.fleet("run", "--jobs", "2")
    assert project.card("a")["winner"] and "one" in project.files()


def test_an_external_agent_stops_after_its_tool_call(project, external_agent, marker):
    project.configure(external_agent.table("--loads"))
    first = [["run", f"sleep {marker}; touch kept"], ["until_cancelled"]]
    external_agent.add("a", first, [["write", "more"]])
    with project.started("run") as runner:
        sleeper = wait_for_process(f"sleep {marker}")
        project.fleet("pause", "a")
        sleeper.kill()
        assert runner.wait() == 3
    assert "external agent" in project.fleet("ask", "a", "Why?", code=1)

    project.fleet("resume", "a")
    assert "loaded its session" in project.fleet("run")
    assert {"kept", "more"} <= project.files()
