"""What a person does at the board, by real key presses. Runs are real processes."""

import asyncio
import os
import re
import signal
import threading

import psutil
import pytest
from textual import events
from textual.widgets import TextArea

from fleet.live_output import LiveOutputFile
from tests.support.scripted_server import after, bash, finish, write
from tests.views import full_card


async def test_from_an_empty_board_to_landed_work(project, board):
    project.server.scripts["Greet"] = [write("hi"), finish()]
    async with board((80, 24)) as person:
        await person.press("a", "enter")
        await person.sees("The title is empty")
        await person.press(*"Greet", "tab", *"Say hi", "tab", *"test -f hi", "ctrl+s")
        await person.sees("Ready 1")
        spec = person.app.state.cards["greet"].card.spec
        assert (spec.body, spec.verify) == ("Say hi", ("test -f hi",))
        await person.press("r")
        await person.sees("1/1 done", "not running", "model: scripted", "cache hits 60%")
        await person.press("L", "y")
        await person.sees("forward by 1 commit")
    assert (project.root / "hi").exists()


async def test_the_form_sets_every_field(project, board, monkeypatch):
    await full_card.prepare(project)
    monkeypatch.chdir(project.root)
    async with board() as person:
        await person.press("a")
        for name, typed in full_card.TYPED.items():
            box = person.app.screen.query_one("ParentPicker" if name == "after" else f"#{name}")
            if typed is True or name == "after":
                box.focus()
                await person.press("space")
            else:
                setattr(box, "text" if isinstance(box, TextArea) else "value", typed)
        await person.press("ctrl+s")
        await person.status_is("full", "draft")
    await full_card.assert_saved(project)


async def test_the_form_adds_a_card_for_each_file(project, board):
    project.commit({"a.py": "", "b.py": ""})
    async with board() as person:
        await person.press("a")
        for name, typed in {"title": "Port {item}", "each": "*.go"}.items():
            person.app.screen.query_one(f"#{name}").value = typed
        await person.press("ctrl+s")
        await person.sees("matches nothing")
        person.app.screen.query_one("#each").value = "*.py"
        await person.press("ctrl+s")
        await person.status_is("port-b-py", "waiting")


async def test_the_picker_refuses_a_cycle_in_place(busy, board):
    async with board() as person:
        await person.press("e")
        await person.pilot.click("#filter")
        await person.press(*"release", "enter", "space")
        await person.sees("cycle: parse -> docs -> release -> parse")
        await person.pilot.click("#filter")
        await person.press("end", "ctrl+u", *"colour", "enter", "space", "escape")
        await person.sees("Throw away")
        await person.press("n", "ctrl+s")
        await person.until(
            lambda: person.app.state.cards["parse"].card.spec.after == ("config", "colour")
        )


async def test_the_picker_takes_a_card_of_another_repository(busy, board):
    async with board() as person:
        await person.press("e")
        await person.pilot.click("#filter")
        await person.press(*"/no:x", "enter", "space", "ctrl+s")
        await person.sees("/no:x is in a folder that is missing")


async def test_what_destroys_something_asks_first(busy, board):
    async with board() as person:
        await person.find("later")
        await person.press("plus", "plus", "minus")
        await person.sees("ready · +1")
        await person.press("d", "enter", "x", "escape")
        assert person.app.state.cards["later"].status == "ready"
        await person.press("x", "y")
        await person.status_is("later", "cancelled")
        await person.press("c")
        await person.find("later")
        await person.press("R")
        await person.status_is("later", "ready")
        await person.find("later")
        await person.press("d", "y")
        await person.until(lambda: "later" not in person.app.state.cards)
        await person.find("docs")
        await person.press("d", "y")
        await person.sees("needed by release")


async def test_one_key_goes_through_all_that_needs_a_person(busy, board):
    async with board() as person:
        await person.press("n", "m")
        await person.sees("Red or blue?")
        await person.press("enter")
        await person.sees("The message is empty")
        await person.press(*"Blue", "enter")
        await person.status_is("colour", "ready")
        assert person.app.screen.selected_id == "colour"
        await person.press("n", "n", "y")
        await person.sees("bash(curl --version)")
        await person.press("y")
        await person.status_is("fetch", "ready")
        await person.press("n", "n", "n", "y")
        await person.status_is("idea", "ready")
        await person.press("r")
        await person.status_is("fetch", "done")
        await person.status_is("colour", "done")
    assert "Blue" in busy.server.results("Pick a colour")[0]


async def test_a_review_by_line_comments(busy, board):
    async with board() as person:
        await person.press("enter")
        await person.sees("def parse")
        await person.press("right_square_bracket", "k", "c", *"Keep case", "enter")
        await person.sees("» Keep case", "1 comment to send")
    async with board() as person:
        await person.press("enter")
        await person.sees("» Keep case")
        await person.press("b")
        await person.sees("sends your 1 comment")
        await person.press("enter")
        await person.status_is("parse", "ready")
        await person.press("r")
        await person.sees("for you. Press n", "# mended")
        await person.press("v")
        await person.sees("Changes since the last review", "parse.py +1")
        assert "README.md" not in person.screen and "Keep case" not in person.screen
        await person.sees("not running")
        await person.press("y", "y")
        await person.status_is("parse", "merging")
    sent = busy.server.results("Parse the new header")[4]
    assert "parse.py:4\n>     return name.lower(), value.strip()\nKeep case" in sent


async def test_a_dialog_settles_only_the_request_that_it_shows(busy, board):
    async with board() as person:
        await person.press("n", "n", "y")
        await person.sees("curl --version")
        busy.server.scripts["Fetch the 日本語 samples"][1] = bash("curl --help")
        await person.app.fleet.approve(["fetch"])
        with busy.started("run", "fetch") as runner:
            await asyncio.to_thread(runner.communicate)
        await person.press("y")
        await person.sees("has moved on")
        assert "curl --help" in (await person.app.fleet.card("fetch")).reason


async def test_typing_is_neither_lost_nor_sent_twice(busy, board):
    async with board() as person:
        await person.press("n", "m")
        person.app.post_message(events.Paste("one\ntwo"))
        await person.sees(" one ", " two ")
        await person.press("escape")
        await person.sees("Throw away")
        await person.press("y", "a")
        form = person.app.screen
        form.focused.value = "\u200b"  # a title with no width
        await asyncio.gather(form.action_save(), form.action_save())
        await person.sees("Ready 2")
        await person.press("enter", "2")
        await person.pilot.resize_terminal(20, 8)
        await person.pilot.resize_terminal(80, 24)
        await person.sees("Files")


async def test_the_mouse_selects_and_opens(busy, board):
    async with board() as person:
        await person.pilot.click("#backlog", offset=(4, 0))
        assert person.app.screen.selected_id == "docs"
        await person.pilot.double_click("#done", offset=(4, 0))
        await person.sees("1 Transcript", "landed", "passed")


async def test_a_run_outlives_the_board_and_can_be_watched_steered_and_stopped(project, board):
    first, second = threading.Event(), threading.Event()
    steps = [after(lambda: first.wait(60), write("a")), after(lambda: second.wait(60), finish())]
    project.server.scripts["Slow"] = steps
    await asyncio.to_thread(project.elsewhere, "add", "Slow")
    async with board() as person:
        await person.press("r")
        await person.sees("▶ running", "thinking")
    async with board() as person:
        await person.sees("▶ running", "thinking")
        assert re.search(r"\d:\d\d", person.screen)
        await person.press("enter", "m")
        await person.sees("Steer slow")
        await person.press(*"Hurry", "enter")
        await person.sees("A person says: Hurry")
        LiveOutputFile.of(person.app.fleet.project, "slow").add("half a thought")
        await person.sees("half a thought")
        first.set()
        await person.until(lambda: len(project.server.requests) == 2)
        await person.press("s", "y")
        await person.sees("not running", "ready")
        assert "✗" not in person.screen
    second.set()
    assert "Hurry" in project.server.results("Slow")[0]


async def test_a_runner_that_cannot_start_or_dies_is_shown(project, board):
    release = threading.Event()
    project.server.scripts["Slow"] = [after(lambda: release.wait(60), finish())]
    project.put({"fleet.toml": "jbos = 1"})
    await asyncio.to_thread(project.elsewhere, "add", "Slow")
    async with board() as person:
        await person.press("r")
        await person.sees("did not start", "'jobs'?")
        project.put({"fleet.toml": "verify = 'seq 9; false'"})
        await person.press("r")
        await person.sees("the base trunk/é fails", "Press !")
        await person.press("exclamation_mark")
        await person.sees("--allow-failing-base")
        await person.press("escape", "F")
        await person.sees("thinking")
        pid = person.app.state.run.pid
        assert os.getsid(pid) != os.getsid(0)
        psutil.Process(pid).send_signal(signal.SIGKILL)
        await person.sees(f"(process {pid}) died", "not running")
    release.set()


async def test_absurd_fields_are_refused_and_the_form_stays_open(project, board):
    async with board() as person:
        await person.press("a", "x")
        person.app.post_message(events.Paste("x" * 1_000_001))
        await person.sees("Nothing was pasted")
        form = person.app.screen
        for name, value, message in [
            ("priority", "9" * 5000, "whole number"),
            ("model", "a\0", "has no [models."),
            ("id", "a\0", "letters, digits"),
            ("title", "a\0", "NUL"),
        ]:
            field = form.query_one(f"#{name}")
            before, field.value = field.value, value
            await person.press("ctrl+s")
            assert message in form.query_one(".complaint").content.plain
            field.value = before
        assert person.app.screen is form and not person.app.state.cards


async def test_a_title_that_is_wider_than_its_box_stays_in_view(board):
    async with board((160, 45)) as person:
        await person.press("a")
        person.app.post_message(events.Paste("Make the parser accept folded headers " * 4))
        await person.type("at last")
        await person.sees("folded headers at last")


@pytest.mark.parametrize(
    ("opening", "typed"), [("a", "Quickly do x"), ("nm", "Quickly do x"), ("/", "quickly")]
)
async def test_keys_that_come_right_after_the_one_that_opens_a_box_go_into_it(
    busy, board, opening, typed
):
    async with board() as person:
        for character in opening + typed:
            key = {" ": "space", "/": "slash"}.get(character, character)
            person.app.post_message(events.Key(key, character))
        await person.sees(typed)


async def test_a_long_comment_of_several_lines_stays_in_view_and_is_sent(busy, board):
    long = "This splits at the wrong place when the name is quoted, which the standard allows."
    async with board((80, 24)) as person:
        await person.find("parse")
        await person.press("b")
        person.app.post_message(events.Paste(long))
        await person.press("ctrl+j", *"Test it.")
        await person.sees("This splits", "allows.", "Test it.")
        await person.press("enter")
        await person.status_is("parse", "ready")
    assert "allows.\\nTest it." in busy.elsewhere("log", "parse", "--json")


async def test_labels_and_hints_fit_the_cards_state(busy, board):
    async with board() as person:
        await person.find("fetch")
        await person.sees("y Allow", "b Refuse")
        await person.find("parse")
        await person.sees("y Approve", "b Send back")
        await person.find("idea")
        await person.press("enter")
        await person.sees("y Approve", "b Discard", "Press y.")
        assert "Send back" not in person.screen
        assert "Press r" not in person.screen


@pytest.mark.parametrize("whose", ["agent", "check"])
async def test_a_running_command_shows_its_output(project, board, marker, whose):
    command = f"printf '\\033[31mstep %s\\033[0m\\n' $((1 + 1)); sleep {marker}"
    project.server.scripts["slow"] = [bash(command if whose == "agent" else "touch a"), finish()]
    project.elsewhere("add", "slow", "--verify", command)
    async with board() as person:
        await person.press("r", "enter")
        await person.sees("step 2")
        await person.press("escape", "s", "y")
        await person.status_is("slow", "ready")
