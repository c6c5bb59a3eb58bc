"""A card that is taken back leaves the branch that plain `fleet pr` pushed. There is no forge."""

import json
from contextlib import contextmanager

import pytest

from tests.support.project import INTEGRATION
from tests.support.remote import BASE, push_to


@pytest.fixture
def pushed(project, forge, gh):
    project.add("a")
    project.add("child", "--after", "a")
    project.add("b")
    project.fleet("run")
    project.fleet("pr")
    return project


@contextmanager
def out_of_reach(forge):
    moved = forge.root.rename(forge.root.with_name("elsewhere"))
    yield
    moved.rename(forge.root)


def still_pushed(project):
    found = json.loads(project.fleet("status", "--json"))["still_pushed"]
    return [(each["id"], each["where"], each["next_step"]) for each in found]


def test_the_branch_loses_the_card_and_gains_nothing(pushed, forge):
    pushed.commit({"private": ""})
    pushed.add("later")
    pushed.fleet("run")
    assert f"Pushed {INTEGRATION} to origin without a" in pushed.fleet("undo", "a")
    assert forge.files() == {"README.md", "b.txt"} and not still_pushed(pushed)
    pushed.fleet("reject", "b", "-m", "Not like that")
    assert forge.files() == {"README.md"}


def test_a_failure_of_gh_is_not_taken_for_no_request(pushed, forge, gh):
    gh.write_text("#!/bin/sh\necho 'no pull requests found for branch' >&2; exit 1")
    gh.chmod(0o755)
    assert "left as it is" not in pushed.fleet("undo", "a")
    gh.write_text("#!/bin/sh\necho 'HTTP 502' >&2; exit 1")
    assert "was left as it is. gh failed: HTTP 502" in pushed.fleet("undo", "b")
    assert forge.files() == {"README.md"}


def test_a_remote_that_is_out_of_reach_is_named_until_it_is_mended(pushed, forge):
    warning = f"origin/{INTEGRATION} still has b"
    with out_of_reach(forge):
        assert warning in pushed.fleet("rm", "b")
        assert "still has a" in pushed.fleet("undo", "a")
        assert "still has child" in pushed.fleet("cancel", "child")
        assert warning in pushed.fleet("sync", code=1) and warning in pushed.fleet("status")
        assert "`fleet sync`" in pushed.card("a")["reason"]
    pushed.fleet("sync")
    assert forge.files() == {"README.md"} and not still_pushed(pushed)


def test_a_reviewers_commit_is_kept_and_needs_a_whole_push(pushed, forge, reviewer):
    theirs = push_to(reviewer, INTEGRATION, {"theirs": ""})
    assert "Someone else has pushed" in pushed.fleet("undo", "a")
    assert still_pushed(pushed) == [("a", f"origin/{INTEGRATION}", "fleet pr")]
    pushed.fleet("pr")
    assert forge.files() == {"README.md", "b.txt", "theirs"} and not still_pushed(pushed)
    pushed.fleet("undo", "b")
    assert forge.files() == {"README.md", "theirs"}
    forge.git("merge-base", "--is-ancestor", theirs, INTEGRATION)
    # The history still has their commits, but the merge brings none of their work.
    pushed.git("pull", "-q", "--ff-only", "origin", INTEGRATION)
    pushed.fleet("deliver")
    assert pushed.statuses() == {"a": "cancelled", "child": "waiting", "b": "cancelled"}


def test_if_it_is_merged_all_the_same_the_board_says_so(pushed, forge):
    with out_of_reach(forge):
        pushed.fleet("undo", "a")
        pushed.fleet("rm", "b")
    pushed.git("merge", "-q", "--squash", f"origin/{INTEGRATION}")
    pushed.git("commit", "-q", "-m", "With no trailer")
    assert "`fleet undo b` adds a card that reverts it" in pushed.fleet("deliver")
    assert all(pushed.card(each)["delivered"] for each in ("a", "child", "b"))
    pushed.fleet("undo", "b")
    pushed.fleet("deliver")
    assert pushed.files("HEAD") == {"README.md", "a.txt", "child.txt"} and not still_pushed(pushed)


def test_an_undo_that_comes_after_the_merge_says_that_it_is_too_late(pushed, forge):
    forge.git("branch", "-f", BASE, INTEGRATION)
    said = pushed.fleet("undo", "b")
    assert "counts as delivered" in said and "Took b off" not in said
    assert pushed.card("b")["delivered"] and len(forge.landed()) == 3
