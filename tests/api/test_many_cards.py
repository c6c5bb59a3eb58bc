"""One command on several cards, and the descendants of a reworked card. The model is scripted."""

import json
import threading

import pytest

from board.actions import Action
from fleet.api import Fleet, Group, Spec
from fleet.board_mcp import BoardTools
from fleet.gates.checks import Checks
from tests.support.scripted_server import PATIENCE, after, finish, title_of, write
from tests.support.waiting import until


def test_a_group_is_approved_rejected_undone_and_removed_as_one(project, monkeypatch):
    project.configure('review = "after"\njobs = 1\nverify = "true"')
    project.add("a", "--group=port")
    project.add("b", "--group=port", "--after=a")
    project.add("c", "--group=Port")
    project.add("other")
    project.fleet("run")
    project.add("late", "--group=port")
    assert "other" not in project.fleet("list", "--group=port")

    refusal = project.fleet("undo", "a", "late", "nothing", code=2)
    assert "'late' has not landed" in refusal and "no card 'nothing'" in refusal
    assert len(project.landed()) == 4
    project.fleet("approve", "c")
    assert "Left out (approved): c" in project.fleet("approve", "--group=port")
    assert "late will get" in project.fleet("say", "--group=port", "Be brief.")

    trees, first_failure = set(), Checks.first_failure

    async def counted(self, commit, *args, **options):
        trees.add(project.git("rev-parse", f"{commit}^{{tree}}"))
        return await first_failure(self, commit, *args, **options)

    monkeypatch.setattr(Checks, "first_failure", counted)
    project.fleet("undo", "--group=port")
    assert project.landed() == ["other"] and len(trees) == 1

    project.fleet("retry", "--group=port")
    project.fleet("deliver", "--group=port")
    assert sorted(project.landed("HEAD")) == ["a", "b", "c"]
    assert project.fleet("undo", "a", "b").count("this new card reverts it") == 2
    assert list(project.statuses())[-2:] == ["revert-b", "revert-a"]
    assert "needed by b" in project.fleet("rm", "a", "c", code=1)
    project.fleet("rm", "--group=port")
    assert set(project.statuses()) == {"other", "revert-a", "revert-b"}


async def test_the_api_and_the_mcp_tools_take_ids_or_a_group(project):
    async with Fleet.open(project.root) as fleet:
        for name in "abc":
            await fleet.add(Spec(name, group="port" if name < "c" else None), name)
        cancel = BoardTools(fleet)._tool_for(Action.CANCEL)
        assert [card["id"] for card in json.loads(await cancel(group="port"))] == ["a", "b"]
        assert json.loads(await cancel(id="c"))["status"] == "cancelled"
        assert [card.id for card in await fleet.retry_all(["c", "C"])] == ["c"]
        assert [card.id for card in await fleet.retry_all(Group("PORT"))] == ["a", "b"]


@pytest.mark.parametrize("review", ['"after"', "false"])
def test_approved_descendants_are_flagged_if_a_rejection_changes_the_diff(project, review):
    project.configure(f"jobs = 1\nreview = {review}")
    first = [write("store", "json\n"), finish()]
    project.add("store", steps=[*first, finish(), write("store", "toml\n"), finish()])
    project.add("docs", "--after=store")
    project.add("guide", "--after=docs")
    project.fleet("run")
    project.fleet("approve", "docs", "guide")
    project.server.requests.clear()

    project.fleet("reject", "store", "-m", "Look again.")
    project.fleet("run")
    assert project.card("guide")["approved"] and not project.card("guide")["flags"]

    project.fleet("reject", "store", "-m", "Use TOML.")
    project.fleet("run")
    assert {title_of(request) for request in project.server.requests} == {"store"}
    for card in map(project.card, ["docs", "guide"]):
        assert card["flags"] == [
            "it was built on store, which changed after this review: Use TOML."
        ]
        assert card["status"] == "done" and not card["approved"]
    project.fleet("deliver", "docs", code=1)
    project.fleet("approve", "store", "docs")
    project.fleet("deliver", "docs")


def test_a_turn_that_ends_a_childs_flag_tells_its_agent_why_the_parent_changed(project):
    project.configure("jobs = 1")
    project.add("store", steps=[write("store"), finish(), write("store", "toml\n"), finish()])
    project.add("docs", "--after=store", "--group=g", steps=[write("docs"), finish(), finish()])
    project.fleet("run")
    project.fleet("reject", "store", "-m", "Use TOML.")
    project.fleet("run")
    assert project.card("docs")["flags"]
    project.fleet("decide", "Be brief.", "--group=g")
    project.fleet("run")
    assert title_of(last := project.server.requests[-1]) == "docs"
    assert "Use TOML." in str(last) and not project.card("docs")["flags"]


def test_a_running_child_is_told_why_its_parent_was_sent_back(project):
    go = threading.Event()
    project.add("store", steps=[write("store"), finish(), write("store", "toml\n"), finish()])
    project.add(
        "docs",
        "--after=store",
        steps=[write("docs"), after(lambda: go.wait(PATIENCE), finish()), finish()],
    )
    with project.started("run") as run:
        until(lambda: len(project.server.requests_of("docs")) == 2)
        project.fleet("reject", "store", "-m", "Use TOML.")
        go.set()
        run.communicate()
    assert "Use TOML." in json.dumps(project.server.requests_of("docs")[-1])
    assert project.landed() == ["store", "docs"] and not project.card("docs")["flags"]
