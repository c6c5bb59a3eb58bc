"""`--best-of`. The model is scripted."""

import json
import threading

from tests.support.project import assert_none_left
from tests.support.scripted_server import Step, bash, call, finish, together, write


def forks(*scripts):
    """Each new conversation gets the next script. They are told apart by their first reply."""
    numbers = iter(range(len(scripts)))

    def step(request):
        replies = [each for each in request["messages"] if each["role"] == "assistant"]
        number = int(replies[0]["content"]) if replies else next(numbers)
        chosen = scripts[number][min(len(replies), len(scripts[number]) - 1)]
        return Step((chosen(request) if callable(chosen) else chosen).calls, text=str(number))

    return [step]


def test_the_checks_pick_the_best_fork_and_the_rest_are_stopped_and_kept(project, marker):
    meet = together(4)
    wrong = [write("n", "wrong"), finish(), meet(bash(f"sleep {marker}"))]
    idle = [bash("echo 42 > n; touch idle"), meet(bash(f"sleep {marker}"))]
    third = [write("n", "also wrong"), meet(bash(f"sleep {marker}"))]
    right = [write("n", "42"), meet(finish("Got it."))]
    project.add(
        "a", "--best-of", "4", "--verify", "grep 42 n", steps=forks(wrong, idle, third, right)
    )
    project.add("child", "--after", "a")
    project.fleet("run")

    card = project.card("a")
    assert project.text("n") == "42" and "idle" not in project.files()
    assert (card["summary"], card["attempts"], card["best_of"]) == ("Got it.", 0, 4)
    ended = project.events("a", "fork_ended")
    assert [each["fork"] for each in ended if each["won"]] == [card["winner"]]
    kept = project.git("for-each-ref", "--format=%(objectname)", "refs/fleet/archive").split()
    assert {project.text("n", each["head"]) for each in ended} == {"wrong", "also wrong", "42"}
    assert all(each["head"] in kept for each in ended)
    requests = project.server.requests_of("a")
    assert len({json.dumps(request["messages"][:2]) for request in requests}) == 1
    assert sum("The check failed" in json.dumps(request) for request in requests) == 1
    assert "was stopped" in project.fleet("log", "a")
    assert_none_left(marker)


def test_with_no_winner_the_card_goes_on_as_the_fork_that_came_furthest(project):
    project.configure("limits.turns = 3")
    asks = [write("asked"), call("ask", question="Which?"), finish()]
    project.add("a", "--best-of", "3", steps=forks([finish()], [write("lost")], asks))
    project.fleet("run", "--jobs", "1", code=3)
    assert project.card("a")["reason"] == "Which?" and len(project.server.requests) == 1 + 3 + 2
    assert "only a new card" in project.fleet("edit", "a", "--best-of", "2", code=1)
    project.fleet("answer", "a", "That one")
    project.fleet("run")
    assert project.files() == {"README.md", "fleet.toml", "asked"}
    assert "That one" in project.server.results("a")[-1]


def test_a_race_that_is_killed_goes_on_where_each_fork_was(project):
    both_wrote, never = threading.Barrier(3, timeout=60), threading.Event()

    def hang_once(step):
        def answer(_):
            if not never.is_set():
                both_wrote.wait()
                never.wait(60)
            return step

        return answer

    scripts = [write("one"), hang_once(write("one"))], [write("two"), hang_once(finish())]
    project.add("a", "--best-of", "2", steps=forks(*scripts))
    with project.started("run"):
        both_wrote.wait()
    never.set()
    project.fleet("run")
    assert project.files() == {"README.md", "two"}
    assert len(project.events("a", "conversation_started")) == 2


def test_the_number_of_forks_has_bounds(project):
    assert "from 1 to 16" in project.fleet("add", "a", "--best-of", "0", code=2)


def test_a_fork_that_is_proven_beats_an_earlier_one_that_is_not(project):
    project.commit({"test.sh": "true\n"})
    idle = [write("n", "1"), finish()]
    proven = [write("n", "2"), write("test.sh", "grep 2 n\n"), finish()]
    project.add("a", "--best-of", "2", "--verify", "sh test.sh", steps=forks(idle, proven))
    project.fleet("run", "--jobs", "1")
    assert [each["grade"] for each in project.events("a", "fork_ended")] == ["passed", "proven"]
    assert project.text("n") == "2"
