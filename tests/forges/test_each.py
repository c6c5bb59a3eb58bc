"""`fleet pr --each`."""

import pytest

from tests.forges.team import on, on_each_forge
from tests.support.project import INTEGRATION
from tests.support.remote import BASE
from tests.support.scripted_server import finish, write


@on_each_forge
def test_each_card_gets_a_request_with_its_own_diff(team, project, site):
    project.commit({"not pushed": ""})
    said = team.offer("a", "b:a", "c", "d:b,c")
    assert "d: it has several parents that are not merged: b, c" in said
    assert {card: team.changed_files(card) for card in "abc"} == {c: [f"{c}.txt"] for c in "abc"}
    assert [team.pull(card)["target"] for card in "abc"] == [BASE, "fleet/pr/author/a", BASE]
    assert project.files(team.branch("c")) == {"README.md", "c.txt"}
    card = project.card("b")
    assert card["pull_request"].endswith(f"/{team.number('b')}")
    assert card["pull_request_state"] == "open" and "(open)" in project.fleet("show", "b")

    before = project.git("ls-remote", "origin", "refs/heads/fleet/*")
    project.git("push", "-q", "origin", BASE)
    assert "Nothing has changed" in project.fleet("pr", "--each")
    assert project.git("ls-remote", "origin", "refs/heads/fleet/*") == before
    assert len(site.pulls()) == 3


def test_named_cards_bring_their_ancestors_and_no_others(team, project, site):
    for card in (["a"], ["b", "--after", "a"], ["c"]):
        project.add(*card)
    project.fleet("run")
    project.fleet("pr", "--each", "b")
    assert [each["branch"][-1] for each in site.pulls()] == ["a", "b"]
    assert "a: it has a pull request of its own" in project.fleet("pr")
    assert project.landed(f"origin/{INTEGRATION}") == ["c"]


def test_a_card_that_passes_only_with_another_is_not_pushed(team, project, site):
    project.add("a")
    project.fleet("run")
    project.add("b", "--verify", "test -e a.txt")
    project.fleet("run")
    assert "b: On its own, `test -e a.txt`" in project.fleet("pr", "--each", code=1)
    site.merge(team.number("a"), "squash")
    project.fleet("sync")
    assert team.changed_files("b") == ["b.txt"]


def test_a_flagged_card_and_its_child_wait_for_an_approval(team, project, site):
    team.configure('review = "after"')
    project.add("risky", steps=[write(".github/workflows/x.yml"), finish()])
    project.add("child", "--after", "risky")
    project.add("plain")
    project.fleet("run")
    assert "risky: it is flagged" in project.fleet("pr", "--each")
    assert project.git("ls-remote", "origin", "refs/heads/fleet/*").endswith("/plain")
    project.fleet("approve", "risky")
    project.fleet("sync")
    assert team.changed_files("child") == ["child.txt"]


@on_each_forge
def test_a_fork_sends_its_requests_upstream(team, project, site):
    site.fork("stranger")
    theirs = team.clone("stranger")
    theirs.git("remote", "rename", "origin", "upstream")
    team.add_remote(theirs, "origin", "stranger", owner="stranger")
    team.log_in("stranger")
    theirs.add("a")
    theirs.add("b", "--after", "a")
    theirs.fleet("run")
    assert "its branch is in a fork" in theirs.fleet("pr", "--each")
    assert not project.git("ls-remote", "origin", "refs/heads/fleet/*")
    site.review(team.number("a"), "Please rename it", "changes")
    theirs.fleet("sync")
    team.next_attempt("a")
    theirs.fleet("run")
    theirs.fleet("sync")
    assert "Please rename it" in team.told("a")
    theirs.fleet("approve", "b")
    site.merge(team.number("a"), "squash")
    theirs.fleet("sync")
    assert theirs.card("a")["delivered"] and team.pull("b")["target"] == BASE


@on("gitea", "github")
@pytest.mark.parametrize("options", [["--each"], []])
def test_two_people_have_a_request_each(team, project, site, options):
    project.add("a")
    project.fleet("run")
    project.fleet("pr", *options)
    (first,), head = [dict(each) for each in site.pulls()], site.head(1)
    theirs = team.clone()
    team.log_in("reviewer")
    theirs.add("a", steps=[write("theirs.txt"), finish("Other work.")])
    theirs.fleet("run")
    theirs.fleet("pr", *options)
    theirs.fleet("pr", *options)
    assert site.pulls()[0] == first and site.head(1) == head
    _, second = site.pulls()
    assert second["author"] == "reviewer" and "/reviewer/" in second["branch"]
    assert theirs.files(site.head(2)) == {"README.md", "theirs.txt"}


def test_another_clones_card_of_the_same_id_is_not_overwritten(team, project, site):
    team.offer("a")
    head, other = site.head(1), team.clone("author")
    project.server.scripts["Other work"] = [write("other"), finish()]
    other.fleet("add", "Other work", "--id", "a")
    other.fleet("run")
    assert "holds other work" in other.fleet("pr", "--each", code=1)
    assert site.head(1) == head


def test_a_lost_board_finds_its_requests_again(team, project, site):
    team.offer("a")
    for file in project.root.glob(".git/fleet/board.db*"):
        file.unlink()
    project.fleet("run")
    assert "pull request found" in project.fleet("pr", "--each")
    assert len(site.pulls()) == 1


@pytest.mark.slow
def test_fresh_clones_carry_on_with_a_request(team, project, site):
    project.server.scripts = {card: [write(f"{card}.txt"), finish()] for card in "ab"}

    def job():
        clone = team.clone("author")
        project.server.requests.clear()
        clone.put({"plan.yaml": "[{id: a, title: a}, {id: b, title: b, after: a}]"})
        for command in ("add --from plan.yaml", "sync", "run", "pr --each --unfinished"):
            clone.fleet(*command.split())
        return len(project.server.requests)

    assert (job(), job()) == (4, 0)
    site.review(team.number("a"), "Not so", "changes", ("a.txt", 1, "Mend this"))
    team.next_attempt("a")
    assert job() == 2 and "Mend this" in team.told("a")
    assert job() == 0 and len(site.said_by("author", team.number("a"))) == 2
    assert project.text("a.txt", team.branch("b")) == "mended"
    site.merge(team.number("a"), "squash")
    assert job() == 0 and team.pull("b")["target"] == BASE
    assert team.changed_files("b") == ["b.txt"]
