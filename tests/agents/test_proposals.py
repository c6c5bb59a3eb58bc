"""Cards that an agent or `fleet plan` proposes. The model is scripted."""

import pytest

from tests.support.scripted_server import call, finish, write


def test_a_proposed_card_is_a_draft(project):
    def propose(title, *after):
        return call("add_card", title=title, body="Why.", after=after)

    steps = [propose("Tidy up", "this"), propose("Tidy up"), propose("a"), propose("B", "nope")]
    project.add("a", steps=[*steps, write("a"), finish()])
    assert "proposed by card a" in project.fleet("run", code=3)
    assert project.statuses() == {"a": "done", "tidy-up": "draft"}
    assert project.card("tidy-up")["after"] == ["a"]
    _, twice, own, orphan, _ = project.server.results("a")
    assert "already" in twice and "your own task" in own and "tidy-up, this" in orphan


@pytest.mark.smoke
def test_a_plan_is_a_graph_of_drafts(project):
    parse = call("add_card", title="Parse", body="In p.py.", verify=["test -f p"], touches=["p"])
    document = call("add_card", title="Document", body="", after=["parse"])
    steps = [
        call("read", path="README.md"),
        write("no"),
        finish(),
        parse + document,
        finish("Two."),
    ]
    project.server.scripts["plan"] = steps
    said = project.fleet("plan", "Read headers")
    assert "test -f p" in said and said.endswith("Next: fleet approve parse document\n")
    assert project.statuses() == {"parse": "draft", "document": "draft"}
    assert project.card("document")["after"] == ["parse"] and project.card("parse")["touches"] == [
        "p"
    ]
    assert project.server.results("plan")[1].startswith("Refused")
    assert "no card yet" in project.server.results("plan")[2] and not project.git("status", "-s")

    project.server.scripts |= {"Parse": [write("p"), finish()], "Document": [write("d"), finish()]}
    project.fleet("approve", "parse", "document")
    project.fleet("run")
    assert project.landed() == ["parse", "document"]


def test_a_plan_that_comes_to_nothing_says_so(project):
    project.server.scripts["plan"] = [finish()]
    assert "unfinished" in project.fleet("plan", "Anything", code=1)
    assert "empty" in project.fleet("plan", " ", code=2)
