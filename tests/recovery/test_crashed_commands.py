"""`kill -9` each command that changes a stack, and see that the next ones finish the job.

With FLEET_TEST_KILLS set, each is killed after every one of its durable steps.
"""

import itertools
import os
import shutil
import signal

import pytest

from tests.support import doomed_runner
from tests.support.forked import forks
from tests.support.project import INTEGRATION, Scratch
from tests.support.scripted_server import finish, write

STRIDE = 1 if os.environ.get("FLEET_TEST_KILLS") else 11
TRUNK = "trunk/é"
STACKS = {TRUNK: INTEGRATION, "release": "fleet/into/release"}
ALL = {"old", "a", "child", "other"}

# For each command: what shows that it took effect, and the cards on the trunk in the end.
COMMANDS = {
    "undo a": (lambda now: now["a"] == "cancelled", {"old", "other"}),
    "reject a -m Again.": (lambda now: now["a"] != "done", ALL),
    "rm other": (lambda now: "other" not in now, ALL - {"other"}),
    "undo old": (lambda now: "revert-old" in now, ALL | {"revert-old"}),
    "deliver other": (lambda now: False, ALL),
    "deliver": (lambda now: False, ALL),
}

pytestmark = pytest.mark.timeout(3600 // STRIDE)


@pytest.fixture
def landed(project):
    """One delivered card and three on the trunk's stack, one for `release`, and a moved trunk."""
    project.configure('jobs = 1\nverify = "test ! -f child.txt || test -f a.txt"')
    project.git("branch", "release")
    project.add("old")
    project.add("a", steps=[write("a.txt"), finish(), write("a.txt", "second\n"), finish()])
    project.add("child", "--after", "a")
    project.add("other")
    project.add("fix", "--base", "release")
    project.fleet("run")
    project.fleet("deliver", "old")
    project.commit({"meanwhile": "mine"})
    project.put({"unsaved": "mine"})
    return project


def was_killed(project, args, step):
    log = project.root.with_suffix(".log")
    process = forks.Process(
        target=doomed_runner.main, args=(project.root, dict(os.environ), log, args, step)
    )
    process.start()
    process.join()
    assert process.exitcode in (0, -signal.SIGKILL), log.read_text()
    return process.exitcode != 0


def check_branches(project, half_moved=()):
    for branch in (*STACKS, *STACKS.values()):
        files = project.files(branch)
        assert "child.txt" not in files or "a.txt" in files, f"{branch} fails its check"
    for card in (*ALL, "fix"):
        assert project.git("log", "--all", "-1", "--", f"{card}.txt"), f"{card} is lost"
    assert set(project.git("status", "--porcelain").splitlines()) - set(half_moved) == {
        "?? unsaved"
    }


@pytest.mark.parametrize("command", COMMANDS)
def test_killed_after_each_durable_step(landed, tmp_path, command):
    took_effect, expected = COMMANDS[command]
    for step in itertools.count(1, STRIDE):
        project = Scratch(shutil.copytree(landed.root, tmp_path / f"step-{step}"), landed.server)
        if not was_killed(project, command.split(), step):
            break
        # The branch moves a moment after the index. The next delivery puts that right.
        check_branches(project, [f"A  {card}.txt" for card in ALL if "deliver" in command])
        if not took_effect(project.statuses()):
            project.fleet(*command.split())
        project.fleet("run", code=3 if command == "undo a" else 0)
        if "reject" in command:  # its parent was reworked
            assert project.card("child")["flags"]
            project.fleet("approve", "child")
        project.fleet("deliver")
        check_branches(project)
        assert sorted(project.landed(TRUNK)) == sorted(expected)
        assert project.landed("release") == ["fix"] and "meanwhile" in project.files(TRUNK)
        done = {card for card, status in project.statuses().items() if status == "done"}
        assert done == {"fix", *expected} and all(project.card(c)["delivered"] for c in done)
        if "reject" in command:
            assert project.text("a.txt", TRUNK) == "second"
    assert step > 1
