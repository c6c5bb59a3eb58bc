"""A deleted base's cards neither start nor are delivered. All else goes on."""

import pytest

from tests.support.remote import BASE


def test_its_landed_cards_hold_up_nothing_and_can_leave_in_every_way(project):
    project.git("branch", "release")
    for name in ("rejected", "removed", "moved"):
        project.add(name, "--base", "release")
    project.add("child", "--base", "release", "--after", "moved")
    project.add("feature")
    project.fleet("run")
    project.git("branch", "-D", "release")

    assert "'release' does not exist" in project.fleet("deliver", "moved", code=1)
    said = project.fleet("deliver", code=1)
    assert "moved: The base branch 'release' does not exist" in said
    assert "Restore it" in said and "fleet run" not in said
    assert project.landed("HEAD") == ["feature"]
    project.fleet("reject", "rejected", "-m", "Again")
    project.fleet("rm", "removed")
    assert project.landed("fleet/into/release") == ["moved", "child"]
    assert "Cannot be delivered: moved" in project.fleet("run", code=1)
    assert "does not exist" in project.card("rejected")["reason"]
    project.fleet("gc")
    assert project.git("for-each-ref", "refs/fleet/archive/cards/removed")

    project.server.requests.clear()
    project.fleet("undo", "moved")
    project.fleet("edit", "moved", "--base", BASE)
    project.fleet("retry", "moved")
    project.fleet("deliver")
    assert project.landed("HEAD") == ["feature", "moved", "child"] and not project.server.requests


def test_a_branch_that_is_deleted_on_the_remote_stops_only_its_own_cards(project, forge, gh):
    forge.git("branch", "release")
    project.add("fix", "--base", "origin/release")
    project.fleet("run")
    tip = forge.git("rev-parse", "release")
    forge.git("branch", "-D", "release")
    project.add("late", "--base", "origin/release")
    project.add("feature")
    project.fleet("run", code=1)
    assert project.statuses() == {"fix": "done", "late": "failed", "feature": "done"}
    assert "'origin/release' does not exist" in project.fleet("pr", code=1)
    assert forge.landed("fleet/integration") == ["feature"]
    forge.git("branch", "release", tip)
    project.fleet("pr")
    assert forge.landed("fleet/into/origin/release") == ["fix"]


@pytest.mark.slow
def test_the_boards_own_base_is_no_different(project):
    project.git("switch", "-qc", "topic")
    project.add("a")
    project.add("b")
    project.fleet("run")
    project.git("switch", "-q", BASE)
    project.git("branch", "-D", "topic")
    project.fleet("rm", "a")
    project.add("c", "--base", BASE)
    project.fleet("run")
    project.fleet("deliver", "c")
    project.put({"fleet.toml": f'base = "{BASE}"'})
    project.fleet("deliver")
    assert project.landed("HEAD") == ["c", "b"]
