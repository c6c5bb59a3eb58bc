"""After a board is lost, git brings each card back no more deliverable than it was."""

import pytest

from tests.support.project import INTEGRATION, Scratch
from tests.support.scripted_server import finish, write

PLAN = "[{id: a, title: a}, {id: b, title: b, after: a}]"


def lose_board(project):
    for file in project.root.glob(".git/fleet/board.db*"):
        file.unlink()


def commit_as_an_earlier_release(project, *names):
    project.git("switch", "-qc", INTEGRATION)
    for number, name in enumerate(names):
        trailers = f"Fleet-Card: {name}\nFleet-Change: {str(number) * 32}"
        project.commit({f"{name}.txt": ""}, f"{name}\n\n{trailers}")
    project.git("switch", "-q", "-")


def job_in_a_fresh_clone(project, forge):
    project.git("clone", "-q", forge.root, root := project.root.with_name("job"))
    job = Scratch(root, project.server)
    job.fleet("add", "--from", "-", stdin=PLAN)
    job.fleet("run")
    return job


def test_parents_checks_and_a_late_flag_come_back(project):
    project.add("a", "--verify", "grep -q ten limit", steps=[write("limit", "ten\n"), finish()])
    project.add("breaker", "--after", "a", steps=[write("limit", "none\n"), finish()])
    project.add("child", "--after", "breaker")
    project.add("other", "--after", "a")
    project.fleet("run")

    def conditions():
        cards = map(project.card, project.statuses())
        return {card["id"]: (card["after"], card["verify"], card["flags"]) for card in cards}

    before = conditions()
    lose_board(project)
    assert "child: it needs breaker" in project.fleet("deliver")
    assert conditions() == before and project.landed("HEAD") == ["a", "other"]


def test_a_replanned_child_waits_for_its_old_parent_whatever_the_config_now_says(project):
    project.put({"fleet.toml": 'review = "after"'})
    project.add("a")
    project.add("b", "--after", "a")
    project.fleet("run")
    lose_board(project)
    (project.root / "fleet.toml").unlink()
    project.fleet("add", "--from", "-", stdin="[{id: b, title: b}]")
    project.fleet("run")
    project.fleet("approve", "b")
    said = project.fleet("deliver")
    assert "a: it is not approved" in said and "b: it needs a" in said


def test_a_card_that_was_undone_just_before_is_flagged(project):
    project.add("a")
    project.fleet("run")
    project.git("switch", "-q", INTEGRATION)
    project.fleet("undo", "a", code=2)  # the branch cannot be rebuilt while it is checked out
    project.git("switch", "-q", "-")
    lose_board(project)
    assert "a: it is not approved" in project.fleet("deliver")
    assert "taken back" in project.card("a")["flags"][0]


def test_an_earlier_releases_commits_need_approval_and_all_below_them(project):
    commit_as_an_earlier_release(project, "a", "b", "c")
    project.fleet("deliver")
    project.fleet("approve", "a", "c")
    assert "c: it needs b" in project.fleet("deliver")
    assert project.landed("HEAD") == ["a"]


def test_a_job_carries_on_with_what_an_earlier_release_pushed(project, forge, gh):
    commit_as_an_earlier_release(project, "a", "b")
    project.git("push", "-q", "origin", INTEGRATION)
    assert "with 2 commits" in job_in_a_fresh_clone(project, forge).fleet("pr")


@pytest.mark.parametrize("by_fleet", [True, False])
def test_in_a_fresh_clone_only_fleets_own_push_stands_for_an_approval(project, forge, gh, by_fleet):
    project.put({"fleet.toml": 'review = "after"'})
    project.add("a")
    project.add("b", "--after", "a")
    project.fleet("run")
    if by_fleet:
        project.fleet("approve", "a", "b")
        project.fleet("pr")
    else:
        project.git("push", "-q", "origin", INTEGRATION)
    job = job_in_a_fresh_clone(project, forge)
    job.fleet("deliver")
    assert job.landed("HEAD") == (["a", "b"] if by_fleet else [])
