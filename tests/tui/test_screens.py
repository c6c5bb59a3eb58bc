"""What the screens show. Refresh the snapshots with `pytest --snapshot-update -n0 tests/tui`."""

import asyncio
import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from rich.cells import cell_len

from board.cards import Spec, Submitted
from board.early_starts import early_start
from board.store import Claim
from board.usage import Usage
from fleet.api import Fleet
from fleet.reports.throughput import Throughput
from fleet.tui import lanes
from fleet.tui.palette import actions_on
from fleet.views.card import views
from fleet.web.shared import card_row
from tests.support.scripted_server import Step, bash, finish, write


def steady(screen):
    """Without what depends on the clock."""
    screen = re.sub(r"tok/s .*?   cache", "tok/s …   cache", screen)
    return re.sub(r"\d+\.\d s\)", "… s)", screen)


@pytest.mark.parametrize("size", [(80, 24), (200, 50)], ids=["80x24", "200x50"])
async def test_the_main_screens(busy, board, snapshot, size):
    tour = [
        ("board", [], "Needs you 4"),
        ("diff", ["enter"], "def parse"),
        ("transcript", ["1"], "held: review"),
        ("graph", ["escape", "g"], "Critical path"),
        ("tools", ["escape", "t"], "workspace"),
        ("form", ["escape", "e"], "After these cards"),
    ]
    async with board(size) as person:
        for name, keys, ready in tour:
            await person.press(*keys)
            await person.sees(ready)
            await person.pilot.wait_for_scheduled_animations()
            assert steady(person.screen) == snapshot(name=name)
            assert all(cell_len(line) <= size[0] for line in person.screen.split("\n"))


async def test_an_empty_board_says_what_to_do_and_no_key_breaks_it(board):
    async with board((80, 24)) as person:
        await person.sees("Press a to add a card", "tok/s unknown", "cache hits unknown")
        await person.press(
            *"hjklyebmRnxd+-!", "enter", "end", "pagedown", "g", "j", "enter", "q", "t", "j"
        )
        await person.sees("Press p")
        await person.press("p")
        await person.sees("workspace · ✓ ok · 5 tools")


@pytest.mark.smoke
async def test_focus_marks_parents_and_children_in_words(busy, board, monkeypatch):
    monkeypatch.setenv("NO_COLOR", "1")
    async with board() as person:
        await person.sees("↑ parent config", "↓ child docs", "▌! Parse")
        await person.press("j")
        await person.sees("↓ child release", "▌? Pick")
        assert "↑ parent" not in person.screen
        person.app.theme = "textual-light"
        await person.press("left", "h", "down")
        await person.sees("↑ parent docs", "↑ parent colour")


async def test_a_working_cards_tile_says_that_it_started_early(project, board):
    async with Fleet.open(project.root) as fleet, fleet.stacks():
        parent = await Claim.take(fleet.store, await fleet.add(Spec("One"), "a"))
        async with parent.write() as tx:
            await tx.submit(parent.card, Submitted("head", "", ()))
        child = await fleet.add(Spec("Two", after=("a",)), "b")
        await Claim.take(fleet.store, child, early_start(child, {"a": parent.card}))
        on_the_page = card_row(views(await fleet.store.cards(), "", is_running=True)["b"], "edit")
        assert on_the_page["note"] == "started early, on the finished work of a: edit"
        async with board() as person:
            await person.sees("started early")
            await person.find("b")
            await person.sees("started early, on the finished work of a")


async def test_the_transcript_folds_calls_and_opens_failures(busy, board):
    async with board() as person:
        await person.press("enter", "1")
        await person.sees(
            "I will split on :, as List<int> does.", "▸ ✓ write parse.py", "No such file"
        )
        assert "def parse" not in person.screen
        await person.press("z")
        await person.sees("def parse")
        await person.press("4")
        await person.sees("added: Parse the new header", "started")
        await person.press("n", "n", "n", "3")
        await person.sees("▾ ✗ check failed", "2 failed")


@pytest.fixture
def visited(project, external_agent):
    project.configure(external_agent.table())
    external_agent.add(
        "a", [["plan", "Look [b]first"], ["say", "I begin."], ["run", "echo hi > hi"]]
    )
    project.fleet("run")


async def test_an_outside_agents_words_plan_and_calls_show(visited, board):
    async with board() as person:
        await person.find("a")
        await person.press("enter", "1")
        await person.sees("○ Look [b]first", "I begin.", "▸ ✓ bash echo hi > hi")


@pytest.fixture
def hostile(project):
    words = "[bold red]x[/] [@click=app.quit]y[/] \x1b[2J \\[ $primary"
    steps = [
        Step(bash(f"echo '{words}'; false").calls, text=words),
        write("[b]f[/]", words),
        finish(words),
    ]
    project.server.scripts[words] = steps
    project.fleet("add", words, "--id", "a", "--review", "--verify", f"echo '{words}'")
    project.fleet("run", code=3)


async def test_text_stays_text_on_every_screen(hostile, board):
    async with board((200, 50)) as person:
        for keys in (
            [],
            ["enter"],
            ["1", "z"],
            ["3"],
            ["4"],
            ["y"],
            ["n", "q", "g"],
            ["e", "home"],
        ):
            await person.press(*keys)
            await person.sees(r"[bold red]x[/] [@click=app.quit]y[/] \x1b[2J \[ $primary")
            assert "\x1b" not in person.screen


@pytest.fixture
def huge(project):
    project.add(
        "a", "--review", steps=[bash("seq 50000 > big.py; head -c 999 /dev/zero > a.bin"), finish()]
    )
    project.fleet("run", code=3)


async def test_a_huge_diff_is_coloured_only_where_it_is_looked_at(huge, board):
    async with board() as person:
        await person.press("enter")
        await person.sees("a binary file", "+50000")
        await person.press("G")
        await person.sees("50000 + 50000")
        assert len(person.app.screen.focused._highlighter._coloured) < 500


async def test_every_action_is_in_the_help_and_the_palette(busy, board):
    async with board((120, 60)) as person:
        for keys in ([], ["enter"], ["q", "g"], ["q", "t"]):
            await person.press(*keys)
            screen = person.app.screen
            listed = list(actions_on(screen))
            ours = {
                active.binding.action
                for active in screen.active_bindings.values()
                if type(active.node).__module__.startswith("fleet.") and active.binding.show
            }
            assert ours and ours <= {each.action for each in listed}
            await person.press("question_mark")
            await person.sees(*(each.name for each in listed))
            await person.press("escape")
        await person.press("q", "ctrl+p", *"show the graph")
        await person.sees("Key: g")
        await person.press("enter")
        await person.sees("Critical path")


async def test_it_follows_other_processes_and_keeps_focus_and_scroll(project, board):
    async with board((120, 24)) as person:
        for number in range(30):
            await person.app.fleet.add(Spec(f"Card {number}"))
        await person.sees("Ready 30")
        await person.press(*["j"] * 15)
        before = person.screen.split("\n")[3:-1]
        await asyncio.to_thread(project.elsewhere, "add", "Urgent", "--priority", "9")
        await person.sees("Ready 31")
        assert person.app.screen.selected_id == "card-15"
        cards = lambda lines: re.findall(r"Card \d+", "\n".join(lines))  # noqa: E731
        assert cards(person.screen.split("\n")[3:-1]) == cards(before) != []


def test_a_diamond_is_drawn_as_one():
    rows = lanes.draw({"a": [], "b": ["a"], "c": ["a"], "d": ["b", "c"]})
    drawn = [line for row in rows for line in (row.line, row.below)]
    assert drawn == ["●", "│", "├─●", "│ │", "● │", "├─╯", "●", ""]


def test_fifty_cards_that_fan_out_and_in_take_three_lanes():
    middle = [f"m{n}" for n in range(48)]
    rows = lanes.draw({"top": [], **{each: ["top"] for each in middle}, "end": middle})
    assert max(len(row.line) for row in rows) <= 5


@settings(derandomize=True, max_examples=100, database=None)
@given(st.lists(st.sets(st.integers(0, 20), max_size=3), max_size=20))
def test_every_card_is_drawn_once_below_its_parents_and_no_lane_is_left_open(picks):
    parents = {str(n): [str(p) for p in its if p < n] for n, its in enumerate(picks)}
    rows = lanes.draw(parents)
    order = [row.card for row in rows]
    assert sorted(order) == sorted(parents) and all(row.line.count(lanes.NODE) == 1 for row in rows)
    assert all(order.index(p) < order.index(card) for card in parents for p in parents[card])
    assert not rows or rows[-1].below == ""


def test_figures_that_the_server_does_not_give_are_unknown():
    throughput = Throughput(began=0)
    throughput.add(4, Usage(100, None, 50))
    assert (throughput.speed(10)[0], throughput.hits()) == (5, (None, ""))
    throughput.add(9, Usage(100, 100, 0))
    assert throughput.hits() == (0.5, "█") and throughput.speed(10)[1].endswith("█▁")
