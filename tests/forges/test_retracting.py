"""Pull requests, when a person takes their work back."""

from tests.forges.team import on, on_each_forge
from tests.support.scripted_server import finish


@on_each_forge
def test_a_removed_cards_request_is_closed_and_a_rejected_ones_is_marked(team, project, site):
    team.offer("a", "b")
    assert "Closed http" in project.fleet("rm", "b")
    assert "still has a" in project.fleet("reject", "a", "-m", "Again")
    project.fleet("sync")
    assert [team.pull(each)["state"] for each in "ab"] == ["open", "closed"]
    ((_, said),) = site.said_by("author", team.number("a"))
    assert "do not merge" in said and "still has a" in project.fleet("status")
    team.next_attempt("a")
    project.fleet("run")
    project.fleet("sync")
    assert "still has" not in project.fleet("status") and len(site.pulls()) == 2


@on_each_forge
def test_the_joint_request_is_described_anew_and_closed_once_it_is_empty(team, project, site):
    project.add("a")
    project.add("b")
    project.fleet("run")
    project.fleet("pr")
    project.fleet("undo", "a")
    assert team.changed_files("integration") == ["b.txt"]
    assert "Fleet-Card: a" not in team.pull("integration")["body"]
    project.fleet("rm", "b")
    assert team.pull("integration")["state"] == "closed"


def test_with_no_login_the_request_is_named_and_its_merge_is_noticed(
    team, project, site, monkeypatch
):
    team.offer("a", "b")
    url = project.card("a")["pull_request"]
    monkeypatch.delenv("FORGE_LOGIN")
    assert f"{url} still has a" in project.fleet("undo", "a")
    project.fleet("rm", "b")
    site.merge(team.number("a"), "squash")
    team.log_in("author")
    assert "counts as delivered" in project.fleet("sync")
    assert project.card("a")["delivered"] and team.pull("b")["state"] == "closed"
    assert "still has" not in project.fleet("status")


def test_after_a_lost_board_a_card_leaves_both_kinds_of_request(team, project, site):
    team.offer("a", "b")
    for file in project.root.glob(".git/fleet/board.db*"):
        file.unlink()
    project.fleet("pr")
    project.fleet("undo", "a")
    assert team.pull("a")["state"] == "closed" and team.changed_files("integration") == ["b.txt"]


def test_a_decision_takes_back_what_it_reopens(team, project, site):
    team.offer("a")
    project.add("b")
    project.fleet("run")
    project.fleet("pr")
    said = project.fleet("decide", "Use tabs")
    assert "still has a" in said and team.pull("integration")["state"] == "closed"
    ((_, comment),) = site.said_by("author", team.number("a"))
    assert "do not merge" in comment
    for card_id in "ab":
        project.server.scripts[card_id] += [finish()]  # it agrees already
    project.fleet("run")
    project.fleet("sync")
    assert "still has" not in project.fleet("status") and team.pull("a")["state"] == "open"


@on("github")
def test_a_card_that_was_undone_during_a_decision_gets_into_no_request(team, project, site):
    project.add("a")
    project.fleet("run")
    project.fleet("undo", "a")
    project.fleet("decide", "Use tabs")
    project.fleet("retry", "a")
    assert "it has to hear decision d1" in project.fleet("pr", code=1)
    assert not site.pulls()
