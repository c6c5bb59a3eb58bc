"""Work goes on beside a check that ends only when the test lets it."""

import json

import pytest

from tests.support.scripted_server import after, bash, finish, write

pytestmark = pytest.mark.usefixtures("slow_checks")


@pytest.fixture
def gate(project, tmp_path):
    """A check waits for `gate.touch()` if the tree has `slow`, and fails if it has `bad`."""
    path = tmp_path / "gate"
    project.configure(f"""
        permissions.sandbox = "off"
        limits.attempts = 1
        checks.parallel = 6
        verify = "while test -e slow -a ! -e '{path}'; do sleep 0.02; done; test ! -e bad"
    """)
    return path


def early_starts(project, card):
    return [each.get("early_on", []) for each in project.events(card, "card_started")]


def test_a_chain_works_while_its_first_card_is_checked(project, gate):
    def look():
        seen.update(json.loads(project.elsewhere("show", "c", "--json")))
        gate.touch()

    seen = {}
    project.add("a", steps=[write("slow"), finish("Made it slow.")])
    project.add("b", "--after", "a")
    project.add("c", "--after", "b", steps=[bash("cat slow b.txt > c.txt"), after(look, finish())])
    assert "started early, on the finished work of a" in project.fleet("run")
    assert project.landed() == ["a", "b", "c"] and project.text("c.txt") == "x\nx"
    assert seen["started_early_on"] == ["b"] and "started early" in seen["reason"]
    assert "Made it slow." in json.dumps(project.server.requests_of("b")[0])
    assert "Unlanded" not in project.git("log", "fleet/integration")


def test_a_child_keeps_its_work_and_gets_what_its_parent_mends(project, gate):
    project.add("a", steps=[bash("touch slow bad"), finish(), bash("mv bad mended"), finish()])
    project.add("b", "--after", "a", steps=[write("b.txt"), after(gate.touch, finish()), finish()])
    project.fleet("run")
    assert project.landed() == ["a", "b"] and early_starts(project, "b")[0] == ["a"]
    assert {"mended", "b.txt"} <= project.files() and "bad" not in project.files()
    assert "mended" in json.dumps(project.server.requests_of("b")[-1])
    assert project.card("b")["attempts"] == 0


def test_a_child_of_a_failed_parent_waits_with_its_work(project, gate):
    project.add("a", steps=[bash("touch slow bad"), finish()])
    project.add("b", "--after", "a", steps=[write("b.txt"), after(gate.touch, finish()), finish()])
    project.fleet("run", code=1)
    assert project.statuses() == {"a": "failed", "b": "waiting"} and project.landed() == []
    assert "b.txt" in project.files("fleet/cards/b") and project.card("b")["attempts"] == 0


def test_a_starting_tree_that_fails_late_blames_no_card(project, gate):
    project.commit({"slow": "", "bad": ""})
    project.add("a", steps=[write("a.txt"), after(gate.touch, finish())])
    assert "Without any new work" in project.fleet("run", code=2)
    assert project.statuses() == {"a": "ready"} and project.card("a")["attempts"] == 0
    assert "a.txt" in project.files("fleet/cards/a")


@pytest.mark.parametrize(("setting", "options"), [("start_early = false", []), ("", ["--review"])])
def test_no_early_start_if_it_is_off_or_the_parent_needs_a_person(project, setting, options):
    project.configure(f'verify = "true"\n{setting}')
    project.add("a", *options)
    project.add("b", "--after", "a")
    project.fleet("run", code=3 if options else 0)
    assert not any(early_starts(project, "b"))
