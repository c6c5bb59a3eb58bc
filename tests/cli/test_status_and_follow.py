"""`fleet status`, `stop`, `log --follow` and `-C`. The model is scripted."""

import asyncio
import json
import os
import signal
import subprocess
import time
from contextlib import aclosing
from types import SimpleNamespace

import pytest

from board import countdown
from board.events import CardLanded, CardStarted, RunAborted
from fleet.api import Fleet, Spec
from fleet.project import Project
from fleet.runner import lock
from subagents.clock import WorkClock
from tests.support.project import FLEET, assert_none_left, read_until, wait_for_process
from tests.support.scripted_server import PATIENCE, bash, call, finish, write


def status(project):
    return json.loads(project.fleet("status", "--json"))


def test_status_says_what_needs_you_and_what_may_be_delivered(project):
    assert "The board is empty" in project.fleet("status")
    project.configure('review = "after"')
    project.add("parent")
    project.add("child", "--after", "parent")
    project.add("free")
    project.add("asks", steps=[call("ask", question="Red?")])
    project.fleet("run", code=3)
    project.fleet("approve", "child", "free")

    now = status(project)

    assert (now["running"], now["pid"], now["since"]) == (False, None, None)
    assert now["counts"] == {"to review": 1, "approved": 2, "blocked": 1}
    assert [each["id"] for each in now["needs_you"]] == ["parent", "asks"]
    assert now["to_deliver"] == ["free"]
    said = project.fleet("status")
    assert "fleet answer asks TEXT" in said and "Ready to deliver: free" in said


def test_status_loads_nothing_heavy(project):
    project.add("a")
    loaded = project.modules_loaded_by("status")
    assert not loaded & {"mcp", "networkx", "httpx", "httpx2", "rich", "textual", "pydantic", "git"}


def test_stop_ends_the_run_as_ctrl_c_does(project, marker):
    project.add("a", steps=[write("kept"), bash(f"sleep {marker}"), finish()])
    with project.started("run") as runner:
        wait_for_process(f"sleep {marker}")
        assert status(project)["pid"] == runner.pid and status(project)["since"]
        assert f"process {runner.pid}" in project.fleet("stop")
        assert not status(project)["running"] and project.statuses() == {"a": "ready"}
        assert "fleet stop" in runner.communicate()[0] and runner.returncode == 130
    assert_none_left(marker)
    assert project.fleet("stop") == "No run is going.\n"
    project.fleet("run")
    assert "kept" in project.files()


def test_a_dead_run_and_another_holder_of_the_lock_are_no_run(project):
    with project.started("run", "--watch") as runner:
        read_until(runner, "Watching for cards")
    assert "died" in status(project)["problem"]
    with lock.exclusive(Project(project.root, project.root / ".git")):
        assert not status(project)["running"]
        assert project.fleet("stop") == "No run is going.\n"


def test_stop_does_not_wait_for_a_suspended_run(project):
    with project.started("run", "--watch") as runner:
        read_until(runner, "Watching for cards")
        runner.send_signal(signal.SIGSTOP)
        assert "suspended" in project.fleet("stop", code=1)
        runner.send_signal(signal.SIGCONT)
        assert runner.wait() == 130


async def test_stop_ends_an_embedded_run_and_not_its_program(project, marker):
    project.server.scripts["a"] = [bash(f"sleep {marker}")]
    events, started = [], asyncio.Event()

    def observe(event):
        events.append(event)
        if isinstance(event, CardStarted):
            started.set()

    async with Fleet.open(project.root) as fleet:
        await fleet.add(Spec("a"), "a")
        run = asyncio.create_task(fleet.run(on_event=observe))
        await started.wait()
        assert f"process {os.getpid()}" in await asyncio.to_thread(project.elsewhere, "stop")
        report = await run
    assert report.interrupted and report.exit_code == 130
    assert isinstance(events[-1], RunAborted)


async def test_a_run_can_be_stopped_by_its_own_observer(project):
    project.server.scripts["a"] = [write("a"), finish()]
    async with Fleet.open(project.root) as fleet:

        async def observe(event):
            if isinstance(event, CardLanded):
                await fleet.stop()

        await fleet.add(Spec("a"), "a")
        assert (await fleet.run(on_event=observe, watch=True)).interrupted
        assert await fleet.stop() is None


def test_following_the_board_ends_quietly_on_ctrl_c(project):
    project.add("a")
    with project.started("log", "--follow") as log:
        read_until(log, "a · added")
        project.fleet("run")
        read_until(log, "a · ✓ landed")
        log.send_signal(signal.SIGINT)
        assert log.communicate()[0] == "" and log.returncode == 130


def test_following_a_quiet_card_ends_when_the_pipe_is_closed(project):
    project.add("a")
    command, pipe = [*FLEET, "log", "a", "--follow", "--json"], subprocess.PIPE
    with subprocess.Popen(command, cwd=project.root, stdout=pipe, stderr=pipe) as log:
        assert json.loads(log.stdout.readline())["type"] == "card_added"
        log.stdout.close()
        assert log.wait(PATIENCE) == 0 and not log.stderr.read()


async def test_following_a_card_ends_when_it_is_removed(project):
    async with Fleet.open(project.root) as fleet:
        await fleet.add(Spec("a"), "a")
        async with aclosing(fleet.events("a", follow=True)) as events:
            assert (await anext(events)).type == "card_added"
            await fleet.remove("a")
            await fleet.add(Spec("a"), "a")
            assert [event.type async for event in events] == ["card_removed"]


def test_commands_work_in_the_folder_that_is_given(project, monkeypatch):
    monkeypatch.setenv("PWD", str(project.root))  # so that it is restored
    project.put({"docs/body.md": "From the file."})
    folders = ["-C", "..", "-C", f"{project.root.name}/docs", "-C", ""]
    project.fleet(*folders, "add", "a", "--id", "a", "--body-file", "body.md")
    assert project.card("a")["body"] == "From the file."
    for folder, cause in (("nowhere", "No such file"), ("README.md", "Not a directory")):
        assert f"Cannot work in {folder}: {cause}" in project.fleet("-C", folder, "list", code=2)


async def test_a_suspension_is_not_work(monkeypatch):
    suspended = 0
    clock = SimpleNamespace(monotonic=lambda: time.monotonic() + suspended)
    monkeypatch.setattr(countdown, "time", clock)
    async with (work := WorkClock()).running(600):
        suspended = 3600
    assert work.lap() < 600
    with pytest.raises(TimeoutError):
        async with work.running(0.01):
            await asyncio.Event().wait()
