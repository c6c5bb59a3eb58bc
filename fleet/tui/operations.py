"""Binds actions to their keys, runs the slow ones in the background, and shows their results."""

from collections.abc import Awaitable, Callable, Iterator, Sequence
from functools import partial
from typing import Any

from textual.binding import Binding
from textual.content import Content

from board.actions import Action
from board.errors import FleetError
from fleet.api import performing
from fleet.api.performing import ActionResult
from fleet.tui import styles
from fleet.tui.base_app import BaseApp
from fleet.tui.dialogs import Confirm, Report
from fleet.views.actions import ActionView, BoardAction


def bindings_for(rows: Sequence[ActionView[Any]], method: str) -> Iterator[Binding]:
    """One binding for each label of each action. `method` is given the index of its row."""
    last = {(row.action, row.label): index for index, row in enumerate(rows)}
    for index in last.values():
        row = rows[index]
        keys = f"{row.key},delete" if row.action is Action.REMOVE else row.key
        yield Binding(keys, f"{method}({index})", row.label, row.in_footer, tooltip=row.help)


def offer_on_board(app: BaseApp, action: BoardAction, preface: str = "") -> None:
    row = app.state.actions[action]
    operation = partial(performing.on_board, app.fleet, action)
    start = partial(in_background, app, row, row.activity, operation)
    if row.question:
        app.push_screen(Confirm(f"{preface}\n\n{row.question}".strip(), row.label, start))
    else:
        start()


def in_background(
    app: BaseApp, row: ActionView[Any], activity: str, operation: Callable[[], Awaitable[object]]
) -> None:
    async def work() -> None:
        try:
            async with app.busy(activity):
                result = await operation()
        except FleetError as error:
            app.push_screen(Report(f"{row.label}: not done", str(error)))
        else:
            if isinstance(result, ActionResult):
                show_result(app, result)

    app.perform(work())


def show_result(app: BaseApp, result: ActionResult) -> None:
    if result.title:
        lines = (styles.toned(text, tone) for text, tone in result.lines)
        app.push_screen(Report(result.title, Content("\n").join(lines)))
    elif result.lines:
        app.tell(str(result))
