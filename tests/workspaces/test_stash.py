"""What an agent has stashed outlasts its worktree, and is never left out in silence."""

import os
import signal
from pathlib import Path

import pytest

from fleet.git import kept_stash
from fleet.project import Project
from tests.support.project import Scratch, wait_for_process
from tests.support.scripted_server import bash, call, finish, write


def test_the_stash_outlasts_a_question_and_finish_asks_about_it(project, anywhere):
    stashing = "echo one >README.md; git stash -q; echo two >new; git stash -qu; git gc -q"
    steps = [bash(stashing), call("ask", question="Go on?"), bash("git stash pop -q"), finish()]
    project.add("a", steps=[*steps, bash("git stash pop -q"), finish()])
    project.add("other", steps=[bash("git stash list >other"), finish()])
    project.fleet("run", "--jobs", "1", code=3)
    project.fleet("answer", "a", "Yes.")
    project.fleet("run")
    assert "left changes in git's stash" in project.server.results("a")[3]
    assert [project.text(name) for name in ("README.md", "new", "other")] == ["one", "two", ""]
    assert project.card("a")["attempts"] == 0 and not project.git("stash", "list")


def test_a_card_that_keeps_its_stash_is_held(project):
    project.add("a", steps=[write("lost"), bash("git stash -qu; touch kept"), finish(), finish()])
    project.fleet("run", code=3)
    assert project.statuses() == {"a": "review"} and "stash" in project.card("a")["reason"]


@pytest.mark.parametrize(("command", "entries"), [("push", "2"), ("drop", "0")])
def test_a_kill_keeps_the_stash_as_it_was(project, marker, command, entries):
    steps = [
        bash("echo new >README.md; git stash -q; git stash apply -q"),
        bash(f"echo newer >README.md; git stash {command} -q; sleep {marker}"),
    ]
    project.add(
        "a", steps=[*steps, bash("git stash list | wc -l; git stash clear; touch b"), finish()]
    )
    with project.started("run") as runner:
        wait_for_process(f"sleep {marker}")
        runner.send_signal(signal.SIGKILL)
    project.fleet("run")
    assert project.server.results("a")[2].strip() == entries


async def test_no_link_is_followed_out_of_the_git_directory(tmp_path):
    project = Scratch(tmp_path / "project", None).create()
    repository = Project(project.root, project.root / ".git").repository
    before, after = tmp_path / "before", tmp_path / "after"
    Scratch(tmp_path, None).put({"hidden/cd": "secret", "before/objects/ab/12": "an object"})
    (before / "objects/ab/cd").symlink_to(tmp_path / "hidden/cd")
    (before / "objects/ef").symlink_to(tmp_path / "hidden")
    os.mkfifo(before / "objects/ab/34")
    await kept_stash.restore(repository, await kept_stash.keep(repository, before, "HEAD"), after)
    restored = [file.relative_to(after) for file in after.rglob("*") if file.is_file()]
    assert restored == [Path("objects/ab/12")]
