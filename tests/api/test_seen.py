"""An approval is of the diff that a person saw, and a delivery has all that the diff shows."""

from pathlib import Path

import pytest

from board.cards import Card, Spec, Work
from board.errors import Refused
from fleet.api import Fleet
from fleet.api.seen import require_same
from fleet.board_mcp import BoardTools
from fleet.project import Project

CARD = Card("a", Spec("a"))
LINES = "1\n2\n3\n4\n5\n6\n"
CHECKED = LINES.replace("2", "check\n2")


@pytest.mark.parametrize(
    ("base", "head", "is_same"),
    [
        ({}, {"f": CHECKED}, True),
        ({"f": f"{LINES}7\n", "other": ""}, {"f": f"{CHECKED}7\n"}, True),
        ({}, {"f": CHECKED, "more": ""}, False),
        ({}, {"f": LINES.replace("5", "check\n5")}, False),
        ({}, {"f": CHECKED.replace("check", "  check")}, False),
        ({}, {}, False),
    ],
    ids=["made again", "on a new base", "grown", "moved", "indented", "emptied"],
)
async def test_a_change_is_the_same_on_any_base_and_in_nothing_else(project, base, head, is_same):
    start = project.commit({"f": LINES})
    saw = Work(start, project.commit({"f": CHECKED}))
    project.git("reset", "-q", "--hard", start)
    onto = project.commit(base, "The base moves") if base else start
    now = Work(onto, project.commit(head, "The work now") if head else onto)
    repository = (await Project.find(project.root)).repository
    if is_same:
        await require_same(repository, CARD, saw, now)
    else:
        with pytest.raises(Refused, match="changed since you looked"):
            await require_same(repository, CARD, saw, now)


@pytest.fixture
def opened(project):
    """The worktree of a landed card."""
    project.configure('review = "after"')
    project.add("a")
    project.fleet("run")
    return Path(project.fleet("open", "a").splitlines()[0])


def test_what_ships_is_what_diff_showed(project, opened):
    project.fleet("diff", "a")
    (opened / "a.txt").write_text("first\n")
    assert "fleet diff a" in project.fleet("approve", "a", code=1)
    project.git("-C", str(opened), "checkout", "--", ".")
    project.fleet("approve", "a")

    (opened / "a.txt").write_text("second\n")
    assert "lacks your edits" in project.fleet("deliver")
    assert "lacks your edits" in project.fleet("deliver", "a", code=1)
    assert "a.txt" not in project.files("HEAD")
    project.fleet("approve", "a")  # as a script would, with no look since the last decision
    project.fleet("deliver")
    assert project.text("a.txt", "HEAD") == "second"


async def test_a_look_counts_in_python_and_an_agents_does_not(opened, project):
    async with Fleet.open(project.root) as fleet:
        assert "a.txt" in await fleet.diff("a")
        (opened / "stray").write_text("")
        assert "stray" in await BoardTools(fleet).read_diff("a")
        with pytest.raises(Refused, match="changed since you looked"):
            await fleet.approve(["a"])
        assert "stray" in await fleet.diff("a")
        await fleet.approve(["a"])


def test_edits_that_clash_with_the_work_are_the_same_at_each_look(project):
    project.add("a", "--review")
    project.fleet("run", code=3)
    Path(project.fleet("open", "a").splitlines()[0], "a.txt").write_text("mine\n")
    project.git("switch", "-q", "fleet/cards/a")
    project.commit({"a.txt": "theirs\n"})
    project.git("switch", "-q", "-")
    assert "<<<<<<<" in project.fleet("diff", "a")
    project.git("config", "user.name", "Someone whose commits have other hashes")
    project.fleet("approve", "a")


def test_a_held_card_that_is_edited_after_its_approval_is_held_again(project):
    project.add("a", "--review")
    project.fleet("run", code=3)
    project.fleet("approve", "a")
    Path(project.fleet("open", "a").splitlines()[0], "stray").write_text("")
    assert "since you approved it" in project.fleet("deliver")
    project.fleet("approve", "a")
    project.fleet("deliver")
    assert "stray" in project.files("HEAD")


def test_a_look_outlasts_a_rebuild_and_costs_no_process_for_each_card(project, monkeypatch):
    for card_id in "abcd":
        project.add(card_id)
    project.fleet("run")
    project.fleet("diff")
    project.commit({"later": "The base moves\n"})
    project.fleet("run")

    def processes_to_approve(*ids):
        monkeypatch.setenv("GIT_TRACE", str(trace := project.root.with_name("".join(ids))))
        project.fleet("approve", *ids)
        return trace.read_text().count("built-in: git")

    assert "later" in project.files()
    assert processes_to_approve("a") == processes_to_approve("b", "c", "d")
