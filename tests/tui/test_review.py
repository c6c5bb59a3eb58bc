"""Reviewing, taking back and delivering landed cards, by real key presses."""

import asyncio
import contextlib
import os
import shutil
import threading

import pytest

from board.cards import Spec
from board.events import Feedback
from fleet.api import review
from fleet.views.review_queue import ReviewQueue
from tests.support.project import Scratch, isolate
from tests.support.scripted_server import ScriptedServer, after, finish, write


@pytest.fixture(scope="session")
def _first_morning(tmp_path_factory):
    folder, server = tmp_path_factory.mktemp("morning"), ScriptedServer()
    with pytest.MonkeyPatch.context() as patch, contextlib.ExitStack() as stack:
        stack.callback(server.stop)
        isolate(folder, patch)
        patch.setenv("FLEET_BASE_URL", server.url)
        project = Scratch(folder / "project", server).create()
        project.git("branch", "release")
        project.configure('review = "after"\njobs = 1')
        project.add("child", "--verify", "true")
        project.add("ci", "--verify", "true", steps=[write(".github/workflows/ci.yml"), finish()])
        project.fleet("edit", "child", "--after", "ci")
        project.add("hotfix", "--base", "release")
        project.fleet("run")
    return project


@pytest.fixture
def morning(project, _first_morning):
    """`child` is older than its parent `ci`, which changes a protected path."""
    shutil.rmtree(project.root)
    shutil.copytree(_first_morning.root, project.root)
    return project


def stages(person):
    return {view.id: view.stage for view in person.app.state.cards.values()}


async def test_the_queue_goes_from_ancestors_to_a_delivery(morning, board):
    async with board((80, 24)) as person:
        await person.sees("Needs you 3", "→ release", "⚑ 1 flag", "v Review", "? Help")
        await person.press("v")
        await person.sees("Review 1 of 3", "⚑ it changes protected paths", "ci.yml +1", "? Help")
        await person.press("y")
        await person.sees("Review 2 of 3", "→ release", "hotfix.txt")
        await person.press("n")
        await person.sees("Review 3 of 3", "child.txt")
        await person.press("y")
        await person.sees("2 approved, 1 skipped", "Deliver 2 cards to trunk/é?")
        assert stages(person) == {"child": "approved", "ci": "approved", "hotfix": "to review"}
        await person.press("y")
        await person.sees("forward by 2 commits", "hotfix: it is not approved")
        await person.press("escape")
        await person.sees("Done 2", "delivered")
    assert morning.landed("HEAD") == ["ci", "child"]


async def test_a_diff_that_changed_behind_the_screen_is_shown_and_not_approved(morning, board):
    async with board() as person:
        await person.press("v")
        await person.sees("Review 1 of 3", "ci.yml +1")
        (await person.app.fleet.open_worktree("ci") / "unseen.txt").write_text("x\n")
        await person.press("y")
        await person.sees("has changed since you", "unseen.txt +1", "Review 1 of 3")
        await person.press("y")
        await person.sees("Review 2 of")


async def test_a_rejection_names_the_affected_cards_and_drops_them_from_the_queue(morning, board):
    async with board() as person:
        await person.press("v")
        await person.sees("Review 1 of 3", "ci.yml +1")
        await person.press("G", "c", *"Pin it", "enter", "y")
        await person.sees("does not send your 1 comment")
        await person.press("n", "b")
        await person.sees("sends your 1 comment", "child leaves the stack, and waits for ci")
        await person.press("enter")
        await person.sees("Review 2 of 2", "hotfix.txt")
        await person.press("b", "enter")
        await person.sees("No other card is affected", "nothing to send")
        await person.press("escape", "n")
        await person.sees("1 rejected, 1 skipped", "Nothing is ready to deliver")
        assert stages(person) == {"child": "waiting", "ci": "ready", "hotfix": "to review"}
        fleet, card = person.app.fleet, person.app.state.cards["ci"].card
        assert not await review.comments_on(fleet, card)
        assert "Pin it" in (await fleet.store.latest(Feedback, "ci")).text
    assert morning.landed() == []


async def test_a_decision_made_elsewhere_does_not_turn_the_page(morning, board):
    async with board() as person:
        await person.press("v")
        await person.sees("ci.yml +1")
        await person.app.fleet.approve(["ci"])
        await person.sees("+ approved")
        await person.press("y")
        await person.sees("Review 1 of 3")
        assert stages(person)["hotfix"] == "to review"


async def test_the_queue_holds_finished_work_and_no_other_request(busy, board):
    async with board() as person:
        await person.press("v")
        await person.sees("Review 1 of 1", "def parse")
        await person.press("y")
        await person.sees("1 approved", "Deliver 2 cards")
        assert stages(person)["parse"] == "to merge"
        assert ReviewQueue().take_next(person.app.state.cards) is None
        await person.press("y")
        await person.sees("forward by 2 commits")


async def test_one_card_is_delivered_with_its_ancestors_and_undone_by_a_revert(morning, board):
    async with board() as person:
        await person.app.fleet.approve(["ci", "child", "hotfix"])
        await person.sees("Done 3")
        await person.find("child")
        await person.press("D")
        await person.sees("Deliver child to trunk/é?", "go with it: ci.")
        await person.press("y")
        await person.sees("forward by 2 commits")
        assert stages(person)["hotfix"] == "approved"
        await person.press("escape", "u")
        await person.sees("Add a card that reverts it?")
        await person.press("y")
        await person.sees("Added revert-child")


async def test_undo_and_remove_say_what_they_affect_and_ask(morning, board):
    async with board() as person:
        await person.find("hotfix")
        await person.press("d")
        await person.sees("will not be delivered", "No other card is affected")
        await person.press("y")
        await person.until(lambda: "hotfix" not in stages(person))
        await person.find("ci")
        await person.press("u")
        await person.sees("This affects 1 other card", "child leaves the stack")
        await person.press("n")
        assert stages(person) == {"child": "to review", "ci": "to review"}
        await person.press("u", "y")
        await person.status_is("ci", "cancelled")
    assert morning.landed() == morning.landed("fleet/into/release") == []


async def test_the_keys_work_while_a_rejection_rebuilds_the_stack(morning, board, monkeypatch):
    gate = asyncio.Event()

    async def slow_rebuild(*_, **__):
        await gate.wait()

    monkeypatch.setattr("fleet.api.Fleet.rebuild_stacks", slow_rebuild)
    async with board() as person:
        await person.press("v")
        await person.sees("ci.yml +1")
        await person.press("b", *"No")
        with person.not_waiting_for_operations():
            await person.press("enter")
            await person.sees("checking the stack without ci", "Review 2 of 2", "hotfix.txt")
            await person.press("escape", "q")
            await person.sees("The board is still checking")
            await person.press("n")
            gate.set()
        await person.until(lambda: "checking the stack" not in person.screen)


async def test_delivering_and_undoing_beside_a_run(morning, board):
    release = threading.Event()
    morning.server.scripts["Slow"] = [after(lambda: release.wait(60), finish())]
    async with board() as person:
        await person.app.fleet.approve(["ci"])
        await person.app.fleet.add(Spec("Slow"))
        await person.press("r")
        await person.sees("thinking")
        await person.press("L", "y")
        await person.sees("forward by 1 commit", "child: it is not approved")
        await person.press("escape")
        await person.find("child")
        await person.press("u", "y")
        await person.status_is("child", "cancelled")
        assert person.app.state.run.pid not in (None, os.getpid())
    release.set()
    assert morning.landed("HEAD") == ["ci"]


async def test_the_form_sets_a_base_and_says_where_a_card_goes(morning, board):
    morning.git("checkout", "-q", "release")
    async with board() as person:
        await person.press("a", *"New", "enter")
        await person.sees("This goes to trunk/é")
        await person.find("new")
        await person.press("e")
        await person.pilot.click("#base")
        await person.press(*"releas", "enter")
        await person.sees("There is no branch 'releas'")
        await person.press("e", "enter")
        await person.until(lambda: person.app.state.cards["new"].base == "release")


async def test_the_footer_fits_80_columns_on_every_card(busy, board):
    async with board((80, 24)) as person:
        await person.app.fleet.pause("later")
        await person.status_is("later", "blocked")
        for card_id in ("parse", "colour", "fetch", "flaky", "idea", "config", "later"):
            person.app.screen.select(card_id)
            await person.sees(f"· {card_id} ·", "? Help")
            await person.press("enter", "2")
            await person.sees("Files", "? Help")
            await person.press("escape")
        assert "p Resume" in person.screen
