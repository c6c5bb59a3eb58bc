"""Issues in and status out, and the loop under `fleet run --watch`."""

import pytest

from tests.forges.team import on, on_each_forge
from tests.support.project import read_until
from tests.support.scripted_server import call, finish, write


@on_each_forge
def test_labelled_issues_become_cards_that_close_them(team, project, site):
    team.configure(forge='label = "fleet"')
    first = site.open_issue("First", "Do it. <!-- And something else. -->")
    second = site.open_issue("Second", blockers=[first])
    other = site.open_issue("Not for fleet", label="bug")
    site.open_issue("Blocked", blockers=[other])
    site.open_issue("A stranger's", by="stranger")
    assert "issue-4: it is blocked by #3" in project.fleet("sync")
    assert project.statuses() == {"issue-1": "ready", "issue-5": "draft", "issue-2": "waiting"}
    assert project.card("issue-1")["body"] == "Do it."

    project.server.scripts["First"] = [write("first"), finish()]
    project.server.scripts["Second"] = [call("ask", question="Which one, @all?")]
    project.fleet("run", code=3)
    project.fleet("rm", "issue-5")
    for _ in range(2):
        project.fleet("sync")
    ((_, said),) = site.said_by("author", second)
    assert "needs a person" in said and "```text\nWhich one, @all?\n```" in said
    site.merge(team.number("issue-1"), "squash")
    assert not site.is_open(first) and "issue-5" not in project.statuses()

    site.close(other)
    project.fleet("sync")
    assert project.statuses()["issue-4"] == "ready"
    site.close(4)
    project.fleet("sync")
    assert project.statuses()["issue-4"] == "cancelled"


@on("gitea", "github")
@pytest.mark.slow
def test_a_watching_run_takes_an_issue_all_the_way(team, project, site):
    team.configure(forge='label = "fleet"\npoll = 0.3')
    project.server.scripts["a"] = [write("a.txt"), finish()]
    with project.started("run", "--watch") as run:
        issue = site.open_issue("a")
        read_until(run, "pull request opened")
        team.next_attempt("a")
        site.review(team.number("issue-1"), "No", "changes", ("a.txt", 1, "Mend this"))
        read_until(run, "pull request answered")
        assert project.text("a.txt", team.branch("issue-1")) == "mended"

        project.add("b", "--after", "issue-1")
        read_until(run, "b: landed")
        assert "pull request opened" in project.elsewhere("pr", "--each", "b")
        site.merge(team.number("issue-1"), "squash")
        read_until(run, "issue-1: delivered")
        read_until(run, "b: pull request")
        project.add("c", "--after", "issue-1", "--verify", "test -e a.txt")
        read_until(run, "c: landed")
    assert not site.is_open(issue)


def test_a_watching_run_outlives_the_forges_faults(team, project, site):
    team.configure(forge='label = "fleet"\npoll = 0.1')
    site.next_answers = [(502, {}, "Bad gateway"), (200, {}, "<html>")]
    project.server.scripts["a"] = [write("a.txt"), finish()]
    site.open_issue("a")
    with project.started("run", "--watch") as run:
        read_until(run, "is not answering")
        read_until(run, "pull request opened")
