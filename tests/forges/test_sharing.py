"""People and bots share a request with fleet."""

import pytest

from tests.forges.team import on, on_each_forge
from tests.support.remote import BASE, push_to

TEMPLATE = "---\nname: Usual\n---\n## Summary\n\n## How was it tested?\n\n- [ ] I read the guide\n"


def go_round(project):
    return "".join(project.fleet(command) for command in ("sync", "run", "sync"))


@on_each_forge
def test_a_request_survives_what_people_do_to_it_and_its_repository(team, project, site):
    project.commit({".github/PULL_REQUEST_TEMPLATE.md": TEMPLATE})
    project.git("push", "-q")
    project.fleet("add", "Keep going, and " * 30, "--id=a", "--verify=test -e a.txt")
    title = project.card("a")["title"]
    team.next_attempt("a", "first\n", "First version.")
    project.server.scripts[title] = project.server.scripts["a"]
    project.fleet("run")
    project.fleet("pr", "--each")
    summary, tests = team.pull("a")["body"].split("## How was it tested?")
    assert summary.startswith("## Summary") and "First version." in summary
    assert "test -e a.txt" in tests and "- [ ] I read" in tests

    site.describe(1, team.pull("a")["body"].replace("[ ]", "[x]").replace("\n", "\r\n"))
    site.forbid_force_pushes()
    site.rename()
    first = site.head(1)
    site.comment(1, "Mend it")
    team.next_attempt("a")
    project.server.scripts[title] = project.server.scripts["a"]
    go_round(project)
    body = team.pull("a")["body"]
    assert "[x] I read" in body and "Mended it." in body and "First version." not in body
    assert project.git("rev-parse", f"{team.branch('a')}^") == first
    assert project.text("a.txt", team.branch("a")) == "mended"
    assert len(site.said_by("author", 1)) == 1 and "Nothing has changed" in project.fleet("sync")


@on_each_forge
def test_a_joint_request_survives_a_new_name_and_a_rule_against_force_pushes(team, project, site):
    project.add("a")
    project.add("b")
    project.fleet("run")
    project.fleet("pr")
    site.forbid_force_pushes()
    site.rename()
    project.fleet("undo", "a")
    assert team.changed_files("integration") == ["b.txt"]
    project.add("c")
    project.fleet("run")
    assert "Updated" in project.fleet("pr")
    assert team.changed_files("integration") == ["b.txt", "c.txt"]
    site.merge(1, "merge", keep_branch=True)
    project.fleet("sync")
    assert project.card("c")["delivered"] and project.statuses()["a"] == "cancelled"


@on("gitea", "github")
def test_an_answer_leaves_a_draft_review_alone(team, project, site):
    team.offer("a")
    site.review(1, "Not yet", "changes", ("a.txt", 1, "Mend this"))
    site.start_draft(1, "A private thought", by="author")
    go_round(project)
    ((path, said),) = site.said_by("author", 1)
    assert path is None and said.startswith("The agent") and "private" not in team.told("a")


@on_each_forge
@pytest.mark.slow
def test_an_exchange_with_a_bot_ends_but_its_edits_are_read(team, project, site):
    team.configure(forge='bots = "reviewer"')
    team.offer("a")
    for _ in range(3):
        site.comment(1, "Thank you.")
        said = go_round(project)
    assert "answered them several times" in said and len(site.said_by("author", 1)) == 2
    site.edit_comment(1, "Thank you. <!-- state: 2 -->")
    assert "Nothing has changed" in project.fleet("sync")
    site.edit_comment(1, "One finding.")
    go_round(project)
    assert team.told("a").count("One finding.") == 1


def test_a_merge_after_a_remark_delivers_the_card(team, project, site):
    team.offer("a", "b:a")
    site.comment(1, "Nice work")
    project.fleet("sync")
    site.merge(1, "squash", keep_branch=True)
    go_round(project)
    assert project.card("a")["delivered"] and len(project.server.requests) == 4
    assert team.pull("b")["target"] == BASE and team.changed_files("b") == ["b.txt"]


def test_a_bot_that_squashes_and_closes_has_merged(team, project, site):
    team.offer("a", "b:a")
    push_to(bot := team.clone(), BASE, {"a.txt": "x\n"})
    push_to(bot, BASE, {"a.txt": "changed since\n"})
    site.close(1)
    project.fleet("sync")
    assert project.card("a")["delivered"] and project.card("a")["pull_request_state"] == "merged"
    assert team.pull("b")["target"] == BASE and team.changed_files("b") == ["b.txt"]
