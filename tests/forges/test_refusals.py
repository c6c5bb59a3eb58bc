"""A refusal is never taken for an empty answer, and `fleet doctor` foresees it."""

import time

import httpx2
import pytest

from fleet.delivery.forges.rate_limits import seconds_to_wait
from tests.forges.team import on, on_each_forge


def forge_line(project, code):
    return " ".join(project.fleet("doctor", code=code).partition(" forge")[2].split())


@on("github", "gitlab")
def test_issues_that_are_withheld_cancel_no_card_and_stop_no_request(team, project, site):
    team.offer("a")
    team.configure(forge='label = "fleet"')
    site.open_issue("An issue")
    project.fleet("sync")
    site.withheld = {"issues"}
    site.merge(1, "squash")
    said = project.fleet("sync", code=1 if site.kind == "github" else 0)
    assert "refused repository.issues" in said or "no longer shows its issue" in said
    assert project.statuses()["issue-2"] == "ready" and project.card("a")["delivered"]


def test_a_deleted_issue_cancels_its_card(team, project, site):
    team.configure(forge='label = "fleet"')
    site.open_issue("An issue")
    project.fleet("sync")
    site.topics.clear()
    project.fleet("sync")
    assert project.statuses() == {"issue-1": "cancelled"}


@pytest.mark.parametrize("withheld", [{"checks"}, {"statuses"}])
def test_a_fine_grained_token_reads_a_failure_through_actions(team, project, site, withheld):
    team.offer("a")
    site.withheld = withheld
    site.fail_check(1, "tests", "expected 3")
    project.fleet("sync")
    project.fleet("run")
    assert "expected 3" in team.told("a")


@on("github", "gitlab")
def test_checks_that_are_withheld_are_reported(team, project, site):
    team.offer("a")
    site.fail_check(1, "tests", "expected 3")
    site.withheld = {"checks", "actions"}
    assert "fleet doctor" in project.fleet("sync", code=1)
    site.withheld = {"logs"}
    assert "gets no log of tests" in project.fleet("sync")
    assert project.statuses() == {"a": "ready"}


def test_an_answer_of_the_wrong_shape_is_explained(team, project, site):
    team.offer("a")
    site.next_answers = [(200, {}, {"data": {}})]
    assert "does not understand" in project.fleet("sync", code=2)


@on_each_forge
@pytest.mark.slow
def test_doctor_names_the_rights_that_a_token_lacks(team, project, site):
    team.configure(forge='label = "fleet"')
    assert forge_line(project, 0).startswith("author on 127.0.0.1")
    team.log_in("reader" if site.kind == "gitea" else "author")
    site.withheld = {"writing", "actions", "checks"}
    said = forge_line(project, 2)
    lacking = {
        "github": ["Pull requests: write", "Actions: read", "Issues: write"],
        "gitlab": ["the scope api", "access to CI/CD"],
        "gitea": ["the scope write:repository", "write:issue", "to issues", "an owner's rights"],
    }[site.kind]
    assert said.count("lacks") == len(lacking) and all(each in said for each in lacking)
    assert not site.pulls() and not project.git("ls-remote", "origin", "refs/heads/fleet/*")


@on("gitea")
def test_doctor_says_that_git_may_not_push(team, project, site):
    team.log_in("stranger")
    assert "stranger may not write there" in forge_line(project, 0)
    project.git("config", "remote.origin.pushurl", site.git_url("author", owner="nobody"))
    assert "Git cannot push to origin" in forge_line(project, 2)


def error(message, kind="UNPROCESSABLE"):
    return {"errors": [{"type": kind, "message": message}]}


SPENT, LEFT = ({"X-RateLimit-Remaining": n, "X-RateLimit-Reset": "1800"} for n in ("0", "9"))


@pytest.mark.parametrize(
    ("status", "headers", "body", "seconds"),
    [
        (429, {"Retry-After": "7"}, {}, 7),
        (429, {}, {}, 60),
        (429, {"RateLimit-Remaining": "0", "RateLimit-Reset": "20"}, {}, 21),
        (403, SPENT, {}, 1801),
        (403, LEFT, {"message": "You have exceeded a secondary rate limit."}, 60),
        (422, {}, error("was submitted too quickly"), 60),
        (200, LEFT, error("was submitted too quickly"), 60),
        (200, SPENT, error("No", "RATE_LIMITED"), 1801),
        (200, {}, error("No", "RATE_LIMIT"), 60),
        (200, SPENT, {"data": {"body": 'A comment on "RATE_LIMITED"'}}, None),
        (200, {}, error("Title is too long"), None),
        (403, LEFT, {"message": "Resource not accessible"}, None),
    ],
)
def test_the_forms_of_a_rate_limit(status, headers, body, seconds, monkeypatch):
    monkeypatch.setattr(time, "time", lambda: 0)
    request = httpx2.Request("POST", "https://forge.invalid/graphql")
    answer = httpx2.Response(status, headers=headers, json=body, request=request)
    assert seconds_to_wait(answer) == seconds
