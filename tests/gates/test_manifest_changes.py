"""What a person is asked before `setup` runs on a card's manifests, and what not again."""

import json

import pytest

from board.cards import Card, Spec
from fleet.gates.manifest_changes import ManifestChange, changed_entries
from fleet.workspaces.packages import Entry
from tests.support.scripted_server import bash, finish, in_order, write


def package_json(**more):
    return json.dumps({"dependencies": {"new": "1"}} | more)


@pytest.mark.parametrize(
    ("path", "old", "new", "packages", "others"),
    [
        ("requirements.txt", "a\n", "a\nb==1\n", ["b==1"], 0),
        ("requirements.txt", "a==1\n", "a==2\n", ["a==2"], 0),
        ("requirements.txt", "a\n", "a\nb\n-i http://other\n", ["b"], 1),
        ("requirements.txt", "a\nb\n", "b\na\n", [], 0),
        ("package.json", "", package_json(), ["new 1"], 0),
        ("package.json", "{}", package_json(scripts={"install": "x"}), ["new 1"], 1),
        ("package.json", "{}", package_json(scripts={"dependencies": "x"}), ["new 1"], 1),
        ("package.json", '{"overrides": {"a": "1"}}', package_json(), ["new 1"], 1),
        ("package.json", "{}", package_json() + ",", [], 0),
        ("pyproject.toml", "", '[dependencies]\na = "1"\nb = [{git = "x"}]', ["a 1"], 1),
        ("go.mod", "", "replace (\n\ta v1 => b v2\n)", ["a v1"], 1),
        ("uv.lock", "", "a", [], 0),
    ],
)
def test_a_change_is_its_packages_and_the_rest(path, old, new, packages, others):
    entries = changed_entries(path, old, new)
    assert [entry.text for entry in entries if entry.is_package] == packages
    assert len(entries) == len(packages) + others


def test_the_parts_stay_the_same_beside_another_cards_lines():
    theirs = {"devDependencies": {"theirs": "1"}, "name": "theirs"}
    alone = changed_entries("package.json", "{}", package_json(type="module"))
    beside = package_json(type="module", **theirs)
    assert changed_entries("package.json", json.dumps(theirs), beside) == alone


@pytest.mark.parametrize(
    ("entry", "is_shared"),
    [
        *((Entry(text, True), True) for text in ("rich>=14", "@a/b ~1.2", "x git://h/x")),
        *((Entry(text, True), False) for text in ("-e .", ".[dev]", "a file:x", "a ../a")),
        (Entry('a {"path": "a"}', True), False),
        (Entry("a script"), False),
    ],
)
def test_only_the_approval_of_a_published_package_holds_for_other_cards(entry, is_shared):
    change = ManifestChange("package.json", entry)
    keys = {change.widest_key(Card("a", Spec("a"), serial=serial)) for serial in (1, 2)}
    assert (len(keys) == 1) == is_shared


def test_an_approved_package_is_not_asked_about_again(project):
    project.commit({"requirements.txt": "old==1\n", "deps.lock": "old==1\n", ".gitignore": "x"})
    project.configure('setup = "cp requirements.txt deps.lock"')
    both = write("requirements.txt", "a\nb\n") + bash("git checkout start deps.lock")
    project.add("a", steps=[write("requirements.txt", "a\n"), finish()])
    project.add("b", steps=in_order(write("requirements.txt", "b\n"), finish(), both, finish()))
    project.fleet("run", code=3)
    for card in "ab":
        project.fleet("approve", card)
    project.fleet("run", "--jobs", "1")
    assert project.landed() == ["a", "b"] and project.text("deps.lock") == "a\nb"

    project.add("same", steps=[write("requirements-dev.txt", "a\n"), finish()])
    project.add("more", steps=[write("dev/requirements.txt", "a\nc\n"), finish()])
    project.fleet("run", code=3)
    assert project.statuses()["same"] == "done"
    assert "dev/requirements.txt, and adds c. Install" in project.card("more")["reason"]
