"""Signals, leftovers, a full disk and a busy board."""

import json
import os
import shutil
import signal
import subprocess
import threading
from pathlib import Path

import pytest

from fleet.git.integration import Integration
from tests.support.project import Scratch, assert_none_left, wait_for_process
from tests.support.scripted_server import after, bash, finish, write


@pytest.mark.parametrize("sandbox", ["auto", "off"])
@pytest.mark.parametrize(
    "number", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL], ids=lambda n: n.name
)
def test_a_stopped_run_keeps_its_work_leaves_no_process_and_goes_on(
    project, marker, number, sandbox
):
    project.configure(f'permissions.sandbox = "{sandbox}"')
    project.add(
        "a", steps=[write("whole"), bash(f"touch half; setsid sleep {marker} & wait"), finish()]
    )
    # What an interpreter prints as it exits shows only in a fresh one.
    fresh = (number, sandbox) == (signal.SIGINT, "auto")
    with project.started("run", "--json", fresh=fresh) as runner:
        wait_for_process(f"sleep {marker}")
        os.killpg(runner.pid, number)  # as a terminal does it
        said = runner.communicate()[0]
    assert_none_left(marker)
    if number != signal.SIGKILL:
        assert runner.returncode == 130 and "Traceback" not in said
        assert json.loads(said.splitlines()[-2])["type"] == "run_finished"
        assert project.statuses() == {"a": "ready"} and "half" in project.files("fleet/cards/a")
    project.fleet("run")
    assert project.files() >= {"whole", "half"}
    assert project.server.results("a")[1].startswith("Interrupted, outcome unknown")


@pytest.mark.smoke
def test_half_made_worktrees_and_stale_locks_of_fleets_own_are_cleared(project, tmp_path):
    project.git("worktree", "add", "-q", "--detach", tmp_path / "the users own")
    entry = ".git/worktrees/fleet-0123abcd-0"
    project.put(
        {
            f"{entry}/locked": "initializing",
            f"{entry}/gitdir": "/nowhere/.git",
            f"{entry}/commondir": "",
        }
    )
    project.put(
        {".git/refs/heads/fleet/integration.lock": "", ".git/refs/heads/fleet/cards/a.lock": ""}
    )
    project.add("a")
    project.fleet("run")
    assert project.landed() == ["a"] and len(project.git("worktree", "list").splitlines()) == 2


@pytest.mark.parametrize("meanwhile", [[], ["cancel"], ["cancel", "retry"]])
def test_a_card_that_landed_just_before_a_crash_does_not_run_again(project, monkeypatch, meanwhile):
    move = Integration.move

    async def move_and_die(self, commit, *, expected):
        await move(self, commit, expected=expected)
        if expected:
            raise RuntimeError("the crash")

    project.add("a")
    with monkeypatch.context() as patch, pytest.raises(RuntimeError, match="the crash"):
        patch.setattr(Integration, "move", move_and_die)
        project.fleet("run")
    assert project.statuses() == {"a": "merging"}
    for command in meanwhile:
        project.fleet(command, "a")
    project.fleet("run")
    assert project.statuses() == {"a": "done"} and project.landed() == ["a"]
    assert len(project.server.requests) == 2


@pytest.fixture
def small_disk(tmp_path):
    (disk := tmp_path / "disk").mkdir()
    mount = ["mount", "-t", "tmpfs", "-o", "size=16m", "tmpfs", disk]
    if subprocess.run(mount, capture_output=True, check=False).returncode:
        pytest.skip("mounting a small disk takes root")
    yield disk
    subprocess.run(["umount", "-l", disk], check=True)


@pytest.mark.slow
@pytest.mark.parametrize("holds", ["repository", "worktrees", "both"])
def test_a_full_disk_stops_the_run_and_it_resumes(tmp_path, small_disk, server, monkeypatch, holds):
    project = Scratch(
        (tmp_path if holds == "worktrees" else small_disk) / "project", server
    ).create()
    if holds != "repository":
        monkeypatch.setenv("FLEET_HOME", str(small_disk / "home"))

    def fill():
        (small_disk / "filler").write_bytes(bytes(shutil.disk_usage(small_disk).free))

    project.add("a", steps=[write("first"), after(fill, write("second", "x" * 100_000)), finish()])
    assert "disk is full" in project.fleet("run", code=4)
    (small_disk / "filler").unlink()
    server.scripts["a"] = [write("second") + finish()]
    project.fleet("run")
    assert (
        project.files() == {"README.md", "first", "second"} and project.card("a")["attempts"] == 0
    )


def test_a_damaged_board_is_set_aside_and_the_branch_can_still_be_landed(project):
    project.add("a")
    project.fleet("run")
    (project.root / ".git/fleet/board.db").write_bytes(b"garbage" * 1000)
    assert "set aside" in project.fleet("list", code=2)
    project.fleet("land")
    assert (project.root / "a.txt").exists()


def test_32_processes_that_add_during_a_run_lose_no_card_and_share_no_id(project):
    busy, added = threading.Event(), threading.Event()
    project.server.scripts["Same"] = [bash("mktemp -p .") + finish()]
    project.add(
        "first", steps=[after(lambda: busy.set() or added.wait(150), write("first")), finish()]
    )
    with project.started("run") as runner:
        assert busy.wait(60)
        ids = project.at_once(32, "add", "Same")
        added.set()
        said = runner.communicate()[0]
    assert runner.returncode == 0, said
    assert len(set(ids)) == 32 and sorted(project.landed()) == sorted([*ids, "first"])


def test_the_pool_of_worktrees_is_bounded_and_lies_in_a_durable_place(project):
    listings = []
    for number in range(8):
        look = after(
            lambda: listings.extend(Path(os.environ["FLEET_HOME"]).glob("*/pools/*/*/fleet-*")),
            finish(),
        )
        project.add(f"c{number}", "--verify", "true", steps=[write(f"{number}"), look])
    project.configure("checks.parallel = 1")
    project.fleet("run", "--jobs", "2")
    assert 2 <= len(set(listings)) <= 4  # the cards', the merge queue's, and a crossed tree


def test_gc_frees_disk_and_keeps_every_only_copy(project):
    project.add("landed", steps=[write("big", "x" * 300_000), finish()])
    project.add("edited")
    project.add("failed", "--verify", "false")
    project.fleet("run", code=1)
    spare, edited = (
        Path(project.fleet("open", card).split("\n")[0]) for card in ("landed", "edited")
    )
    (edited / "only copy").touch()

    said = project.fleet("gc", "--older-than", "1")
    assert float(said.split()[1].removesuffix("kB.")) > 300
    assert not spare.exists() and (edited / "only copy").exists()
    assert project.git("for-each-ref", "refs/fleet/archive") == "" and project.events(
        "landed", "reply"
    )

    assert "2 transcripts" in project.fleet("gc", "--older-than", "0")
    assert not project.events("landed", "reply") and project.events("failed", "reply")
    assert b"x" * 1000 not in b"".join(
        f.read_bytes() for f in project.root.glob(".git/fleet/board.db*")
    )
    project.git("gc", "-q", "--prune=now")
    assert "failed.txt" in project.files("fleet/cards/failed") and "+x" in project.fleet(
        "diff", "landed"
    )
