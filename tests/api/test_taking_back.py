"""`undo`, `reject` and `rm` of cards that have landed."""

import threading
from pathlib import Path

import pytest

from fleet.api import Fleet
from tests.support.project import INTEGRATION, read_until
from tests.support.scripted_server import after, bash, call, finish, title_of, write


@pytest.fixture
def landed(project):
    """`child` depends on `a`, and `other` on nothing. `a` has a second version ready."""
    project.configure('jobs = 1\nverify = "test ! -f poison"')
    project.add("a", steps=[write("a.txt"), finish(), write("a.txt", "second\n"), finish()])
    project.add("child", "--after", "a", "--verify", "test -f a.txt")
    project.add("other")
    project.fleet("run")
    project.server.requests.clear()
    return project


def worked_on(project):
    return {title_of(request) for request in project.server.requests}


@pytest.mark.smoke
def test_undo_takes_the_descendants_along_and_retry_brings_all_back_with_no_model(landed):
    assert "child leaves the stack" in landed.fleet("undo", "a", "--dry-run")
    assert len(landed.landed()) == 3
    assert "child leaves the stack" in landed.fleet("undo", "a")
    assert landed.landed() == ["other"]
    assert landed.statuses() == {"a": "cancelled", "child": "waiting", "other": "done"}
    landed.fleet("gc")
    landed.git("gc", "-q", "--prune=now")
    assert "+x" in landed.fleet("diff", "a")

    landed.fleet("retry", "a")
    landed.fleet("run")
    assert landed.landed() == ["other", "a", "child"] and not worked_on(landed)


@pytest.mark.slow
def test_an_undone_card_that_is_told_something_goes_to_its_agent(landed):
    landed.fleet("undo", "a")
    landed.fleet("say", "a", "Try the other way.")
    landed.fleet("retry", "a")
    landed.fleet("run")
    assert worked_on(landed) == {"a"} and landed.text("a.txt") == "second"


@pytest.mark.slow
def test_reject_continues_the_conversation_and_the_child_comes_back_by_itself(landed):
    assert "empty" in landed.fleet("reject", "a", code=2)
    landed.fleet("reject", "a", "-m", "Say second.")
    assert landed.landed() == ["other"]
    landed.fleet("run")
    assert worked_on(landed) == {"a"} and "Say second." in landed.server.results("a")[1]
    assert landed.text("a.txt") == "second" and landed.landed() == ["other", "a", "child"]
    assert landed.git("show", "--format=", "--name-only", landed.card("a")["commit"]) == "a.txt"


@pytest.mark.slow
def test_a_child_that_no_longer_passes_goes_back_to_its_own_agent(landed):
    landed.server.scripts["a"][2] = bash("mv a.txt moved")
    landed.server.scripts["child"] += [bash("cp moved a.txt"), finish()]
    landed.fleet("reject", "a", "-m", "Move it.")
    landed.fleet("run")
    assert "test -f a.txt" in landed.server.results("child")[1]
    assert landed.files() >= {"moved", "a.txt", "child.txt"}


@pytest.mark.slow
def test_a_waiting_child_can_be_freed_from_its_undone_parent(landed):
    landed.fleet("undo", "a")
    landed.fleet("edit", "child", "--after", "", "--verify", "")
    landed.fleet("deliver")
    assert landed.landed("HEAD") == ["other", "child"]


@pytest.mark.slow
def test_a_removed_card_is_not_delivered_and_its_work_is_kept(landed):
    refusal = landed.fleet("rm", "a", code=1)
    assert "needed by child" in refusal and "affects" not in refusal
    tip = landed.git("rev-parse", INTEGRATION)
    landed.fleet("rm", "other")
    landed.git("branch", "-f", INTEGRATION, tip)
    landed.fleet("land")
    landed.fleet("gc")
    assert landed.landed("HEAD") == ["a", "child"] and "other" not in landed.statuses()
    assert landed.git("log", "--all", "--format=%h", "--", "other.txt")


def test_a_later_card_that_needs_the_undone_one_is_named_and_handed_back(project):
    project.add("first", steps=[write("shared", "1\n"), finish()])
    project.fleet("run")
    project.add("second", steps=[write("shared", "2\n"), finish()])
    project.fleet("run")
    assert "second does not apply without first" in project.fleet("undo", "first")
    assert project.landed() == [] and project.statuses()["second"] == "ready"


@pytest.mark.slow
@pytest.mark.parametrize("how", ["deliver", "squash"])
def test_undo_of_a_delivered_card_adds_a_card_that_reverts_it(landed, how):
    if how == "squash":
        landed.git("merge", "--squash", INTEGRATION)
        landed.git("commit", "-qm", "All of it")
    landed.fleet("deliver")
    assert "fleet undo other" in landed.fleet("reject", "other", "-m", "No", code=1)
    assert landed.fleet("undo", "other").split("\n")[0] == "revert-other"
    landed.fleet("deliver")
    assert landed.files("HEAD") == {"README.md", "fleet.toml", "a.txt", "child.txt"}
    assert landed.git("log", "-1", "--format=%s") == 'Revert "other"' and not worked_on(landed)


@pytest.mark.slow
def test_a_revert_names_the_descendants_and_is_added_only_once(landed):
    landed.fleet("deliver")
    assert "child depends on a, and is not reverted" in landed.fleet("undo", "a")
    assert "'revert-a' already reverts" in landed.fleet("undo", "a", code=1)
    landed.fleet("cancel", "revert-a")
    landed.fleet("undo", "a")
    assert len(landed.statuses()) == 5


@pytest.mark.slow
def test_a_revert_that_conflicts_goes_to_an_agent(landed):
    landed.fleet("deliver")
    landed.commit({"other.txt": "changed since\n"})
    landed.fleet("undo", "other")
    landed.server.scripts['Revert "other"'] = [bash("rm other.txt"), finish()]
    landed.fleet("run")
    assert "other.txt" not in landed.files() and worked_on(landed) == {'Revert "other"'}


def test_undo_during_a_run_stops_the_child_and_the_runner_rebuilds(project):
    asked, release = threading.Event(), threading.Event()
    project.add("a")
    project.add(
        "child", "--after", "a", steps=[after(lambda: asked.set() or release.wait(60), finish())]
    )
    with project.started("run") as runner:
        assert asked.wait(60)
        assert "child stops" in project.fleet("undo", "a")
        read_until(runner, "Not run")
        release.set()
    assert project.landed() == [] and project.statuses() == {"a": "cancelled", "child": "waiting"}


@pytest.mark.slow
def test_a_delivered_card_that_the_user_resets_away_is_cancelled(landed):
    landed.fleet("deliver")
    landed.git("reset", "-q", "--hard", "HEAD^")
    dropped = ({"a", "child", "other"} - set(landed.landed("HEAD"))).pop()
    assert f"no longer has {dropped}" in landed.fleet("deliver")
    assert landed.statuses()[dropped] == "cancelled" and dropped not in landed.landed()
    landed.fleet("retry", dropped)
    landed.fleet("deliver")
    assert len(landed.landed("HEAD")) == 3


def test_an_agent_cannot_write_over_a_persons_edit_that_it_has_not_read(project):
    blind, informed = write("a", "agent\nmore\n"), write("a", "agent\nperson\nmore\n")
    steps = [write("a", "agent\n"), finish(), blind, call("read", path="./a"), informed, finish()]
    project.add("a", "--review", steps=steps)
    project.fleet("run", code=3)
    Path(project.fleet("open", "a").strip(), "a").write_text("agent\nperson\n")
    project.fleet("reject", "a", "-m", "Add more.")
    project.fleet("run", code=3)
    _, told, refused, *_ = project.server.results("a")
    assert "+person" in told and refused.startswith("Not written")
    assert project.text("a", "fleet/cards/a") == "agent\nperson\nmore"


@pytest.mark.slow
async def test_the_python_api_takes_back_and_delivers(landed):
    async with Fleet.open(landed.root) as fleet:
        assert [each.id for each in await fleet.affected_by("a")] == ["child"]
        assert (await fleet.undo("a")).state == "cancelled"
        assert (await fleet.open_worktree("a") / "a.txt").exists()
        assert (await fleet.deliver()).delivered == ["other"]
