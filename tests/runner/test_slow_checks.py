"""Work goes on beside a check that ends only when the test lets it."""

import asyncio
import json
import threading
from contextlib import asynccontextmanager

import pytest

from board.cards import Spec, State
from board.store.card_cache import CardCache
from board.store.watching import listening
from fleet.api import Fleet
from fleet.merge.stacks import Stacks
from fleet.workspaces.local import LocalWorkspace
from fleet.workspaces.machine import LocalWorkspaces
from tests.support.scripted_server import PATIENCE, after, bash, call, finish, write

pytestmark = pytest.mark.usefixtures("slow_checks")


@pytest.fixture
def gate(project, tmp_path):
    """A check waits for `gate.touch()` if the tree has `slow`, and fails if it has `bad`."""
    path = tmp_path / "gate"
    project.configure(f"""
        permissions.sandbox = "off"
        limits.attempts = 1
        checks.parallel = 6
        verify = "while test -e slow -a ! -e '{path}'; do sleep 0.02; done; test ! -e bad"
    """)
    return path


def early_starts(project, card):
    return [each.get("early_on", []) for each in project.events(card, "card_started")]


def test_a_chain_works_while_its_first_card_is_checked(project, gate, monkeypatch):
    def look():
        seen.update(json.loads(project.elsewhere("show", "c", "--json")))
        gate.touch()

    def beside(workspace, commit):
        """On a cluster, this would take the workspace away from a check that runs in it."""
        is_checked.append(gate.exists())
        return step_aside(workspace, commit)

    seen, is_checked, step_aside = {}, [], LocalWorkspace.beside
    monkeypatch.setattr(LocalWorkspace, "beside", beside)
    project.add("a", "--verify", "test -e slow", steps=[write("slow"), finish("Made it slow.")])
    project.add("b", "--after", "a")
    project.add("c", "--after", "b", steps=[bash("cat slow b.txt > c.txt"), after(look, finish())])
    assert "started early, on the finished work of a" in project.fleet("run")
    assert project.landed() == ["a", "b", "c"] and project.text("c.txt") == "x\nx"
    assert seen["started_early_on"] == ["b"] and "started early" in seen["reason"]
    assert "Made it slow." in json.dumps(project.server.requests_of("b")[0])
    assert "Unlanded" not in project.git("log", "fleet/integration")
    assert all(is_checked)


def test_a_child_keeps_its_work_and_gets_what_its_parent_mends(project, gate):
    project.add("a", steps=[bash("touch slow bad"), finish(), bash("mv bad mended"), finish()])
    project.add("b", "--after", "a", steps=[write("b.txt"), after(gate.touch, finish()), finish()])
    project.fleet("run")
    assert project.landed() == ["a", "b"] and early_starts(project, "b")[0] == ["a"]
    assert {"mended", "b.txt"} <= project.files() and "bad" not in project.files()
    assert "mended" in json.dumps(project.server.requests_of("b")[-1])
    assert project.card("b")["attempts"] == 0


def test_a_child_of_a_failed_parent_waits_with_its_work(project, gate):
    project.add("a", steps=[bash("touch slow bad"), finish()])
    project.add("b", "--after", "a", steps=[write("b.txt"), after(gate.touch, finish()), finish()])
    project.fleet("run", code=1)
    assert project.statuses() == {"a": "failed", "b": "waiting"} and project.landed() == []
    assert "b.txt" in project.files("fleet/cards/b") and project.card("b")["attempts"] == 0


def test_a_starting_tree_that_fails_late_blames_no_card(project, gate):
    project.commit({"slow": "", "bad": ""})
    project.add("a", steps=[write("a.txt"), after(gate.touch, finish())])
    assert "Without any new work" in project.fleet("run", code=2)
    assert project.statuses() == {"a": "ready"} and project.card("a")["attempts"] == 0
    assert "a.txt" in project.files("fleet/cards/a")


def test_a_limit_counts_only_once_the_starting_tree_has_passed(project, gate):
    project.commit({"slow": "", "bad": ""})
    project.configure((project.root / "fleet.toml").read_text() + "limits.turns = 1")
    project.add("a", steps=[bash(f"touch '{gate}'")])
    project.fleet("run", code=2)
    assert project.statuses() == {"a": "ready"}


@pytest.mark.parametrize(("setting", "options"), [("start_early = false", []), ("", ["--review"])])
def test_no_early_start_if_it_is_off_or_the_parent_needs_a_person(project, setting, options):
    project.configure(f'verify = "true"\n{setting}')
    project.add("a", *options)
    project.add("b", "--after", "a")
    project.fleet("run", code=3 if options else 0)
    assert not any(early_starts(project, "b"))


def test_a_failure_that_was_found_ahead_does_not_outlive_its_cause(project, tmp_path):
    """The card's own check fails once the clean checkout's has, and later both would pass."""
    mended, failed = tmp_path / "mended", tmp_path / "failed"
    check = f"""
        test ! -e a.txt -o -e '{mended}' && exit
        if test -e own; then sh -c "until test -e '{failed}'; do sleep 0.02; done"; fi
        exit 1
    """
    project.commit({".gitignore": "own\n", "check": check})
    project.configure("""
        permissions.sandbox = "off"
        checks = { parallel = 6, retries = 0 }
        verify = "sh check"
    """)
    project.add("a", steps=[bash("touch own a.txt"), finish(), after(mended.touch, finish())])

    async def run():
        async with Fleet.open(project.root) as fleet:
            await fleet.run(on_event=lambda e: getattr(e, "passed", True) or failed.touch())

    asyncio.run(run())
    assert project.landed() == ["a"] and project.card("a")["attempts"] == 1


def test_a_card_that_comes_while_the_run_plans_starts_and_stops_no_other(
    project, gate, monkeypatch
):
    """Another task reads the new card into the cache first."""
    has_started, caches, read, is_stale = threading.Event(), [], CardCache.fresh, Stacks.is_stale

    async def fresh(cache):
        caches[:] = [cache]
        return await read(cache)

    async def add_meanwhile(stacks):
        cards = await caches[0].fresh()
        if cards["b"].state is State.RUNNING and "c" not in cards:
            async with caches[0].store.write() as tx:
                await tx.add(Spec("c"), "c")
            await caches[0].fresh()
        return await is_stale(stacks)

    def begin():
        has_started.set()
        gate.touch()

    project.add("a", steps=[write("slow"), finish()])
    waiting = after(lambda: has_started.wait(PATIENCE), finish())
    project.add("b", "--after", "a", steps=[write("b.txt"), waiting])
    project.server.scripts["c"] = [after(begin, write("c.txt")), finish()]
    monkeypatch.setattr(CardCache, "fresh", fresh)
    monkeypatch.setattr(Stacks, "is_stale", add_meanwhile)
    project.fleet("run")
    assert sorted(project.landed()) == ["a", "b", "c"] and early_starts(project, "b") == [["a"]]


async def test_no_check_outlives_a_delivery_that_is_stopped(project, gate):
    async with Fleet.open(project.root) as fleet:
        project.server.scripts["a"] = [write("slow"), finish()]
        await fleet.add(Spec("a", review=True), "a")
        gate.touch()
        await fleet.run()
        await fleet.approve(["a"])
        gate.unlink()
        async with fleet.stacks() as parts:
            turns = parts.checks.turns
            turns.proved_slow.set()
            turns.slow_seconds = PATIENCE
            with listening(fleet.store) as changed:
                draining = asyncio.create_task(parts.queue.drain())
                while turns.free == turns.slots:
                    await changed.wait()
                    changed.clear()
            draining.cancel()
            await asyncio.wait([draining])
            assert turns.free == turns.slots


def test_an_open_conflict_does_not_keep_a_parents_final_work_from_its_child(project):
    ask = call("ask", question="Go on?")
    project.add("a", steps=[write("README.md", "a"), finish(), write("final"), finish()])
    resolve = [write("b.txt"), finish(), bash("cp final seen"), finish()]
    project.add("b", "--after", "a", steps=[write("b.txt", "b"), ask, ask, *resolve])
    project.fleet("run", code=3)
    project.commit({"b.txt": "a person's"})
    project.fleet("answer", "b", "Yes.")
    project.fleet("run", code=3)
    project.fleet("reject", "a", "-m", "More.")
    project.fleet("answer", "b", "Yes.")
    project.fleet("run")
    assert "seen" in project.files()


def test_a_child_does_not_publish_a_parent_that_was_cancelled(project, gate, tmp_path):
    project.git("init", "-q", "--bare", tmp_path / "origin")
    project.git("remote", "add", "origin", tmp_path / "origin")
    project.git("push", "-q", "origin", "HEAD")
    cancel = after(lambda: project.elsewhere("cancel", "a"), finish())
    project.add("a", steps=[write("slow"), finish()])
    project.add("b", "--after", "a", steps=[write("b.txt"), cancel])
    project.fleet("run", code=3)
    assert project.statuses() == {"a": "cancelled", "b": "waiting"}
    assert "early on a, which was cancelled" in project.fleet("pr", "--unfinished")


def test_agents_leave_a_workspace_for_each_starting_tree(project, gate, monkeypatch):
    """As on a cluster that has room for two."""

    @asynccontextmanager
    async def open_in_turn(workspaces, commit, *branch):
        if room.locked():
            gate.touch()
        async with room, opened(workspaces, commit, *branch) as workspace:
            yield workspace

    room, opened = asyncio.Semaphore(2), LocalWorkspaces.open
    monkeypatch.setattr(LocalWorkspaces, "open", open_in_turn)
    monkeypatch.setattr(LocalWorkspace, "beside", lambda own, c: opened(own._beside.__self__, c))
    project.commit({"slow": ""})
    project.git("branch", "release")
    project.commit({"newer": ""})
    project.add("a")
    project.add("b", "--after", "a")
    project.add("fix", "--base", "release")
    project.fleet("run")
    assert set(project.statuses().values()) == {"done"}
