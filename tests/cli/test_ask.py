"""`fleet ask`, and the planner's questions. The model is scripted."""

import os
import pty
import subprocess
import threading

import pytest

from fleet.api import Fleet
from tests.support.project import FLEET
from tests.support.scripted_server import PATIENCE, Step, after, call, finish, in_order, write

ADD = call("add_card", title="Paint", body="")


def everything(project):
    return (
        project.fleet("log", "--json"),
        project.fleet("list", "--json"),
        project.git("for-each-ref"),
    )


@pytest.mark.parametrize(("check", "code"), [("true", 0), ("false", 1)], ids=["landed", "failed"])
def test_the_agent_answers_from_its_conversation_and_nothing_changes(project, check, code):
    project.configure("limits.attempts = 0")
    steps = [write("a"), finish(), write("b"), finish("It is \x1b[31mshorter.")]
    project.add("a", "--verify", check, steps=steps)
    project.fleet("run", code=code)
    before, last = everything(project), project.server.requests[-1]

    assert project.fleet("ask", "a", "Why a?") == "It is \\x1b[31mshorter.\n"

    asked = project.server.requests[2]
    assert asked["tools"] == last["tools"]
    assert asked["messages"][: len(last["messages"])] == last["messages"]
    assert "Why a?" in asked["messages"][-1]["content"]
    assert everything(project) == before


def test_a_running_agent_never_sees_the_question(project):
    asked, release = threading.Event(), threading.Event()
    held = after(lambda: asked.set() or release.wait(PATIENCE), finish())
    project.add("a", steps=in_order(write("a"), held, Step(text="Nearly done.")))
    with project.started("run") as runner:
        assert asked.wait(PATIENCE)
        assert project.fleet("ask", "a", "How far?") == "Nearly done.\n"
        release.set()
        assert runner.wait() == 0
    assert "How far?" not in project.fleet("log", "a")


def test_questions_that_cannot_be_answered(project):
    project.add("a", steps=[write("a"), finish(), write("b")])
    assert "has not run" in project.fleet("ask", "a", "Why?", code=1)
    project.fleet("run")
    assert "empty" in project.fleet("ask", "a", " ", code=2)
    assert "gave no answer" in project.fleet("ask", "a", "Why?", code=1)
    project.server.scripts["a"] = [Step(status=400, text="maximum context length is 9")]
    assert "refused the question" in project.fleet("ask", "a", "Why?", code=1)


async def test_the_planner_asks_through_a_callback(project):
    colour, size = call("ask", question="Colour?"), call("ask", question="Size?")
    project.server.scripts["plan"] = [colour + ADD, size, ADD, finish()]

    async def ask(question):
        return {"Colour?": "Red.", "Size?": ""}[question]

    async with Fleet.open(project.root) as fleet:
        plan = await fleet.plan("Paint it", ask=ask)

    red, skipped, undecided, _ = project.server.results("plan")
    assert red == "A person answers: Red." and skipped.startswith("Not run")
    assert "Decide for yourself" in undecided and [card.id for card in plan.cards] == ["paint"]


def test_with_no_terminal_the_planner_decides_for_itself(project):
    project.server.scripts["plan"] = [call("ask", question="Colour?"), ADD, finish()]
    project.fleet("plan", "Paint it")
    assert "Decide for yourself" in project.server.results("plan")[0]
    assert project.statuses() == {"paint": "draft"}


def test_on_a_terminal_the_planner_prompts(project):
    project.server.scripts["plan"] = [call("ask", question="Colour?"), ADD, finish()]
    ours, theirs = pty.openpty()
    with (
        subprocess.Popen(
            [*FLEET, "plan", "Paint it"], cwd=project.root, stdin=theirs, stdout=theirs
        ) as planner,
        open(ours, closefd=True) as screen,  # noqa: PTH123
    ):
        os.close(theirs)
        assert any("Colour?" in line for line in screen)
        os.write(ours, "Réd.\n".encode())
        assert planner.wait(PATIENCE) == 0
    assert project.server.results("plan")[0] == "A person answers: Réd."
