"""A card is not pushed without the edits that its diff shows."""

from pathlib import Path


def test_neither_kind_of_request_gets_a_card_that_lacks_a_persons_edits(team, project, site):
    project.add("a")
    project.fleet("run")
    Path(project.fleet("open", "a").splitlines()[0], "a.txt").write_text("polished\n")
    assert "lacks your edits" in project.fleet("pr")
    assert "lacks your edits" in project.fleet("pr", "--each")
    assert not site.pulls()
    project.fleet("approve", "a")
    project.fleet("pr", "--each")
    assert project.text("a.txt", team.branch("a")) == "polished"
