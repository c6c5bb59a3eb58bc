"""review = "after": cards land unattended, and only approved ones are delivered."""

from pathlib import Path

import pytest

from tests.support.project import INTEGRATION
from tests.support.scripted_server import bash, finish, write


@pytest.fixture
def morning(project):
    """`a` changes a protected path, `child` depends on it, and `other` on nothing."""
    project.configure('review = "after"\njobs = 1')
    first, second = write(".github/workflows/ci.yml"), write(".github/workflows/ci.yml", "2\n")
    project.add("a", steps=[first, finish(), second, finish()])
    project.add("child", "--after", "a")
    project.add("other")
    project.fleet("run")
    return project


@pytest.mark.smoke
def test_a_flag_stops_no_child_and_nothing_is_delivered_unapproved(morning):
    assert sorted(morning.landed()) == ["a", "child", "other"]
    assert "protected paths" in morning.card("a")["flags"][0]
    assert "to review" in morning.fleet("list")
    assert "a: it is not approved" in morning.fleet("deliver")
    assert "`fleet approve other`" in morning.fleet("deliver", "other", code=1)
    assert morning.landed("HEAD") == []


def test_only_approved_cards_with_approved_ancestors_go(morning):
    morning.fleet("approve", "child", "other")
    assert "child: it needs a" in morning.fleet("deliver")
    assert morning.landed("HEAD") == ["other"] and morning.landed() == ["other", "a", "child"]
    assert [morning.card(each)["delivered"] for each in ("a", "other")] == [False, True]
    morning.fleet("approve", "a")
    morning.fleet("deliver", "child")
    assert morning.landed("HEAD") == ["other", "a", "child"]


def test_a_config_without_review_does_not_ship_what_was_waiting(morning):
    morning.put({"fleet.toml": ""})
    morning.fleet("deliver")
    assert morning.landed("HEAD") == []


def test_an_approval_stands_while_the_cards_own_diff_is_unchanged(morning):
    morning.fleet("approve", "a", "other")
    morning.commit({"meanwhile": ""})
    morning.fleet("reject", "a", "-m", "Once more.")
    morning.fleet("run")
    assert [morning.card(each)["approved"] for each in ("a", "other")] == [False, True]


def test_edits_to_a_landed_card_are_delivered_with_its_approval(morning):
    """A protected path is a flag for a person's edits too, as it is for an agent's work."""
    folder = Path(morning.fleet("open", "other").split("\n")[0])
    (folder / "other.txt").write_text("polished\n")
    (folder / ".mcp.json").write_text("{}")
    morning.fleet("approve", "other")
    morning.fleet("deliver")
    assert morning.card("other")["flags"] == ["it changes protected paths: .mcp.json"]
    assert morning.text("other.txt", "HEAD") == "polished"


def test_a_secret_still_holds_a_card(project):
    project.configure('review = "after"')
    project.add("a", steps=[bash("echo A=1 > .env"), finish()])
    assert "secret" in project.fleet("run", code=3)
    project.fleet("approve", "a")
    project.fleet("deliver")
    assert project.landed("HEAD") == ["a"]


def test_a_pull_request_has_only_approved_cards(morning, forge, gh):
    morning.fleet("approve", "other")
    morning.fleet("pr")
    assert forge.landed(INTEGRATION) == ["other"]
    assert "in a PR" in morning.fleet("show", "other") and len(morning.landed()) == 3


def test_a_lost_board_is_read_back_from_git_and_still_needs_approval(morning):
    morning.git("switch", "-qc", "side")
    for file in morning.root.glob(".git/fleet/board.db*"):
        file.unlink()
    morning.fleet("deliver")
    assert morning.statuses() == dict.fromkeys(["a", "child", "other"], "done")
    morning.fleet("approve", "other")
    morning.fleet("deliver")
    assert morning.landed("trunk/é") == ["other"] and morning.landed("side") == []
