"""Each user interface has every field, action and tone that `fleet.views` describes.

The forms and buttons themselves are tried in `tests/tui` and `tests/web`.
"""

import asyncio
import re
from collections import Counter
from dataclasses import fields
from pathlib import Path

import pytest
import typer.main
from mcp import Client

import fleet.web
from board.actions import Action
from board.cards import Card, Need, Spec, State
from board.plans.model import PlanCard
from fleet.api import Fleet
from fleet.board_mcp import BoardTools
from fleet.cli import output
from fleet.cli.app import app
from fleet.tui import styles
from fleet.tui.app import BoardApp
from fleet.tui.screens.board import BoardScreen
from fleet.tui.screens.card_actions import CardActionsScreen
from fleet.views import views
from fleet.views.actions import BOARD_ACTIONS, CARD_ACTIONS, FOR_ANY_CARD, BoardAction, offered
from fleet.views.fields import FIELDS, FieldKind
from fleet.views.stages import Stage, Tone
from tests.views import full_card

COMMANDS = typer.main.get_command(app).commands


def test_every_field_of_a_card_is_described_and_can_be_set_in_a_plan():
    given = {each.name for each in fields(Spec)} - {"after_elsewhere"}  # `after` takes those too
    assert FIELDS.keys() == given | {"id", "draft"}
    assert FIELDS.keys() - PlanCard.model_fields.keys() == {"attachments"}


@pytest.mark.parametrize("command", ["add", "edit"])
def test_the_command_line_sets_every_field(project, command):
    options = {
        each.name.replace("new_id", "id").replace("card_id", "id"): each.opts[0]
        for each in COMMANDS[command].params
    }
    args = ["edit", "second"] if command == "edit" else ["add"]
    for name, typed in full_card.TYPED.items():
        args += [options[name]] if options[name].startswith("--") else []
        args += [] if typed is True else [typed]
    asyncio.run(full_card.prepare(project))
    project.add("second")
    project.fleet(*args)
    asyncio.run(full_card.assert_saved(project))


async def test_mcp_sets_every_field(project):
    await full_card.prepare(project)
    given = {name: FIELDS[name].parse(typed) for name, typed in full_card.TYPED.items()}
    given["attachments"] = [{"name": "README.md", "base64": "aGk="}]
    async with Fleet.open(project.root) as board, Client(BoardTools(board).server()) as client:
        assert (await client.call_tool("add_card", given)).content[0].text == "full"
        await full_card.assert_saved(project)
        broken = {"title": "x", "attachments": [{"name": "a", "base64": "a"}]}
        assert "valid base64" in (await client.call_tool("add_card", broken)).content[0].text


def test_the_page_has_a_box_for_every_kind_of_field():
    form = (Path(fleet.web.__file__).parent / "static/forms.js").read_text("utf-8")
    assert [kind for kind in FieldKind if not re.search(rf"\b{kind}: ", form)] == []


def test_every_action_is_described_for_any_card():
    assert FOR_ANY_CARD.keys() == set(Action)
    assert all(row.when(None) for row in FOR_ANY_CARD.values())
    assert [row.action for row in BOARD_ACTIONS] == list(BoardAction)


@pytest.mark.parametrize("action", [*Action, *BoardAction])
def test_every_action_is_a_command(action):
    name, *flags = action.replace("remove", "rm").split()
    assert set(flags) <= {flag for each in COMMANDS[name].params for flag in each.opts}


def test_every_action_has_a_key_that_hides_no_other_in_the_terminal():
    owners = {
        (key, owner, binding.action.partition("(")[0])
        for owner in (BoardApp, BoardScreen, CardActionsScreen)
        for binding in owner.BINDINGS
        for key in binding.key.split(",")
    }
    uses = Counter(key for key, *_ in owners)
    assert {uses[row.key] for row in (*CARD_ACTIONS, *BOARD_ACTIONS)} == {1}


@pytest.mark.parametrize("need", [None, *Need])
@pytest.mark.parametrize("state", State)
def test_of_the_actions_open_to_a_card_only_answering_and_steering_share_a_key(state, need):
    card = Card("a", Spec("A"), state, need=need)
    rows = offered(views({"a": card}, "main", is_running=True)["a"])
    keys = [row.key for action, row in rows.items() if action is not Action.ANSWER]
    assert len(set(keys)) == len(keys)


async def test_mcp_offers_the_actions_that_need_no_person(project):
    async with Fleet.open(project.root) as board, Client(BoardTools(board).server()) as client:
        tools = {tool.name: tool for tool in (await client.list_tools()).tools}
        offered_here = {action for action in Action if f"{action}_card" in tools}
        assert offered_here == {"ask", "pause", "resume", "retry", "cancel"}
        assert tools["ask_card"].input_schema["required"] == ["id", "text"]
        await client.call_tool("add_card", {"title": "A", "id": "a"})
        steps = {"pause": "blocked", "resume": "ready", "cancel": "cancelled", "retry": "ready"}
        for action, status in steps.items():
            result = await client.call_tool(f"{action}_card", {"id": "a"})
            assert f'"status": "{status}"' in result.content[0].text


def test_every_tone_has_a_colour():
    css = (Path(fleet.web.__file__).parent / "static/tokens.css").read_text("utf-8")
    assert styles.COLOURS.keys() == output.COLOURS.keys() | {Tone.PLAIN} == set(Tone)
    for tone in {stage.tone for stage in Stage} - {Tone.PLAIN}:
        assert re.search(rf"\.{tone}\b[^}}]*--tone:", css), tone
