"""Delivering from the board: the question before it, and the report after it."""

from collections.abc import Awaitable, Callable, Iterator
from typing import TYPE_CHECKING

from textual.content import Content

from board.actions import Action
from board.errors import FleetError
from board.graph import scope_of
from fleet.formatting import listed
from fleet.tui import styles
from fleet.tui.base_app import BaseApp
from fleet.tui.dialogs import Confirm, Report
from fleet.views import CardView

if TYPE_CHECKING:
    from fleet.api.delivering import Delivery


def may_go(view: CardView) -> bool:
    """Whether a delivery would try it. That first merges the cards that wait to merge."""
    return Action.DELIVER in view.actions or view.status == "merging"


def offer_all(app: BaseApp, preface: str = "") -> None:
    bases = sorted({view.base for view in app.state.cards.values() if may_go(view)})
    where = f" to {listed(bases)}" if bases else ""
    question = f"{preface}\n\nDeliver all the cards that may go{where}?".strip()
    app.push_screen(Confirm(question, "Deliver", lambda: _start(app, app.fleet.deliver)))


def offer_card(app: BaseApp, view: CardView) -> None:
    needed = scope_of(app.state.board, [view.id]) - {view.id}
    ancestors = [
        each.id for each in app.state.cards.values() if each.id in needed and each.card.is_stacked
    ]
    question = f"Deliver {view.id} to {view.base}?"
    if ancestors:
        question += f"\n\nThe cards that it depends on go with it: {listed(ancestors)}."
    app.push_screen(
        Confirm(question, "Deliver", lambda: _start(app, lambda: app.fleet.deliver([view.id])))
    )


def offer_pull_request(app: BaseApp) -> None:
    question = "Push the cards that may be delivered, and open a pull request?"
    app.push_screen(Confirm(question, "Push", lambda: _start(app, app.fleet.pr)))


def _start(app: BaseApp, deliver: Callable[[], Awaitable["Delivery"]]) -> None:
    async def work() -> None:
        try:
            async with app.busy("delivering"):
                delivery = await deliver()
        except FleetError as error:
            app.push_screen(Report("Not delivered", str(error)))
        else:
            app.push_screen(Report("Delivery", Content("\n").join(_lines(delivery))))

    app.perform(work())


def _lines(delivery: "Delivery") -> Iterator[Content]:
    if not delivery.moves:
        yield styles.text(delivery.headline, "bold")
    unchecked = set(delivery.unchecked)
    for move in delivery.moves:
        yield styles.text(move.headline, f"bold {styles.GOOD}")
        for commit in move.commits:
            line = styles.text(f"  {commit.id[:8]} ", styles.MUTED) + styles.text(commit.subject)
            note = "  (unchecked)" if unchecked.intersection(commit.cards) else ""
            yield line + styles.text(note, styles.NEEDS_YOU)
    if delivery.stayed:
        yield styles.text("\nNot delivered:", f"bold {styles.NEEDS_YOU}")
    for card_id, reason in delivery.stayed.items():
        yield styles.text(f"  {card_id}: {reason}")
    for note in delivery.notes:
        yield styles.text(f"\n{note}")
    if not delivery.complete:
        yield styles.text("\nNext: run the board, and then deliver again.")
