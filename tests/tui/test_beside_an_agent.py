"""Pausing, asking and planning from the board, and runs that end while it is open."""

import asyncio
import os
import re
import signal
import threading

import pytest

from tests.support.scripted_server import Step, after, call, finish, write


@pytest.fixture
def release(project):
    """Lets the agent of the card `slow` end its first turn."""
    event = threading.Event()
    project.add("slow", steps=[after(lambda: event.wait(60), write("a")), finish()])
    yield event
    event.set()


async def test_a_card_is_paused_asked_and_resumed(project, release, board):
    async with board() as person:
        await person.press("r")
        await person.sees("thinking")
        await person.press("p")
        await person.sees("pausing")
        release.set()
        await person.sees("‖ paused", "not running", "p Resume")
        project.server.scripts["slow"].insert(1, Step(text="I wrote [b]a[/]."))
        await person.press("i", "enter")
        await person.sees("The message is empty")
        await person.press(*"So far?", "enter")
        await person.sees("slow answers", "I wrote [b]a[/].")
        await person.press("escape", "p")
        await person.status_is("slow", "ready")


async def test_no_card_passes_for_running_once_the_runner_is_killed(release, board):
    async with board() as person:
        await person.press("r")
        await person.sees("thinking", "Running 1")
        os.kill(person.app.state.run.pid, signal.SIGKILL)
        await person.sees("not running", "Running 0", "Ready 1", "its runner died")
        assert "thinking" not in person.screen and not re.search(r"\d:\d\d", person.screen)
        assert person.app.state.now == person.app.state.now


async def test_a_stop_from_another_terminal_leaves_the_board_open(project, release, board):
    async with board() as person:
        await person.press("r")
        await person.sees("thinking")
        await asyncio.to_thread(project.elsewhere, "stop")
        await person.sees("not running", "Ready 1", "r Run")
        assert person.app.is_running and "✗" not in person.screen


async def test_the_planner_asks_its_questions_on_the_board(project, board):
    project.server.scripts["plan"] = [
        call("ask", question="In which language?"),
        call("ask", question="How warmly?"),
        call("add_card", title="Say bonjour", body="In French."),
        finish("One card."),
    ]
    async with board() as person:
        with person.not_waiting_for_operations():
            await person.press("A", *"Greet people", "enter")
            await person.sees("In which language?")
            await person.press(*"French", "enter")
            await person.sees("How warmly?")
            await person.press("escape")
            await person.sees("One card.", "1 draft", "say-bonjour")
    assert "French" in project.server.results("plan")[0]
