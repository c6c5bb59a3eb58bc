"""Names that differ only in case do not land together, unless a person says so."""

import pytest

from board.cards import Work
from fleet.git import name_clashes
from fleet.project import Project
from tests.support.project import Scratch
from tests.support.scripted_server import bash, finish, together, write


@pytest.mark.parametrize("folders", [200, 0], ids=["some folders listed", "all listed"])
@pytest.mark.parametrize(
    ("before", "after", "found"),
    [
        ("a", "a A", [("A", "a")]),
        ("d/e/a b", "d/e/a d/e/A b B", [("B", "b"), ("d/e/A", "d/e/a")]),
        ("docs/a", "docs/a Docs/b", [("Docs", "docs")]),
        ("d/e/a", "d/e/a d/e/b d/E", [("d/E", "d/e")]),
        ("x", "new/a new/A", [("new/A", "new/a")]),
        ("\u00e9", "\u00e9 e\u0301", [("e\u0301", "\u00e9")]),
        ("[d]/a", "[d]/a [d]/A", [("[d]/A", "[d]/a")]),
        ("a docs/a", "A Docs/a", []),
        ("a A d/a D/a", "a A b d/a d/b D/a", []),
    ],
)
async def test_what_clashes(tmp_path, monkeypatch, folders, before, after, found):
    monkeypatch.setattr(name_clashes, "_MAX_FOLDERS", folders)
    Scratch(tmp_path, None).git("init", "-q")
    repository = Project(tmp_path, tmp_path / ".git").repository
    blob = await repository.git("hash-object", "-w", "--stdin")
    trees = [
        await repository.write_tree(f"100644 {blob}\t{path}" for path in paths.split())
        for paths in (before, after)
    ]
    assert sorted(await name_clashes.added_clashes(repository, Work(*trees))) == found


def test_a_card_is_asked_and_then_held(project):
    project.add("a", steps=[write("readme.md"), finish(), finish()])
    project.fleet("run", code=3)
    assert "README.md and readme.md" in project.card("a")["reason"]
    project.fleet("approve", "a")
    project.fleet("run")
    assert project.files() == {"README.md", "readme.md"}


def test_the_second_of_two_cards_is_sent_back(project):
    both = together(2)
    for card, folder in (("a", "docs"), ("b", "Docs")):
        moving = bash(f"mv {folder} other")
        project.add(
            card, steps=[both(write(f"{folder}/{card}")), finish(), finish(), moving, finish()]
        )
    project.fleet("run")
    assert project.files() - {"README.md"} in ({"docs/a", "other/b"}, {"Docs/b", "other/a"})
