"""One pull request for a group, beside the joint one of the other cards."""

import pytest

from tests.support.remote import push_to


@pytest.fixture
def landed(team, project):
    project.add("first")
    project.add("a", "--group=port", "--after=first")
    project.add("b", "--group=port")
    project.add("x")
    project.add("y")
    project.fleet("run")


def test_a_groups_request_is_retracted_from_and_followed(landed, team, project, site):
    project.fleet("pr", "--group=port")
    assert team.changed_files("port") == ["a.txt", "b.txt", "first.txt"]
    assert "in another pull request" in project.fleet("pr", "x", "b", code=1)
    project.fleet("pr", "x")
    assert team.changed_files("integration") == ["x.txt"]
    project.fleet("pr", "y")
    assert team.changed_files("integration") == ["x.txt", "y.txt"]

    project.fleet("undo", "b", "x")
    assert team.changed_files("port") == ["a.txt", "first.txt"]
    assert team.changed_files("integration") == ["y.txt"]
    assert "still has" not in project.fleet("status")

    site.merge(team.number("port"), "squash")
    project.fleet("sync")
    assert project.card("a")["delivered"] and not project.card("y")["delivered"]


def test_a_reviewers_commit_stays_in_the_groups_request(landed, team, project, site):
    project.fleet("pr", "--group=port")
    push_to(team.clone(), "fleet/groups/port", {"theirs.txt": "x\n"})
    assert "`fleet pr` takes it out" in project.fleet("undo", "b")
    project.fleet("pr")
    assert team.changed_files("port") == ["a.txt", "first.txt", "theirs.txt"]
    assert team.changed_files("integration") == ["x.txt", "y.txt"]

    site.close(team.number("port"))
    project.fleet("sync")
    assert not project.card("a")["pull_request"] and project.card("x")["pull_request"]
