"""Shows each group as one tile, opens it, and approves together its cards that are alike."""

from collections.abc import Awaitable, Callable
from typing import ClassVar

from textual.binding import Binding, BindingType
from textual.content import Content

from board.groups import group_of
from fleet.formatting import count, listed
from fleet.tui import styles
from fleet.tui.base_app import BaseApp
from fleet.tui.dialogs import Confirm
from fleet.tui.screens.marking import MarkingScreen
from fleet.tui.widgets.cached_static import CachedStatic
from fleet.views import CardView
from fleet.views.groups import GroupView, Row, rows_of
from fleet.views.review_queue import urgency


class GroupingScreen(MarkingScreen):
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("Y", "approve_alike", "Approve alike", tooltip="Approve the cards like the pilot"),
    ]
    # The name of the group whose cards have the board to themselves.
    opened: str | None = None

    @property
    def selected_group(self) -> GroupView | None:
        """The group whose tile is selected."""
        groups = self.app.state.groups.values()
        return next((group for group in groups if group.id == self.selected_id), None)

    @property
    def opened_group(self) -> GroupView | None:
        return self.app.state.groups.get(self.opened or "")

    def rows(self, views: list[CardView], *, is_searching: bool) -> list[Row]:
        if self.opened_group:
            inside = [view for view in views if group_of(view.card) == self.opened]
            inside.sort(key=urgency)
            return [*inside]
        return [*views] if is_searching else rows_of(views, self.app.state.groups)

    def show_heading(self, heading: CachedStatic) -> None:
        heading.display = bool(group := self.opened_group)
        if group:
            parts = (styles.toned(text, tone) for text, tone in group.progress)
            hint = styles.text("esc goes back", styles.MUTED)
            heading.show(styles.joined(styles.text(group.id, "bold"), *parts, hint))

    def open_group_of(self, card_id: str) -> None:
        """Open the group whose tile hides the card. For any other card, show the whole board."""
        view, groups = self.app.state.cards.get(card_id), self.app.state.groups
        (row,) = rows_of([view], groups) if view else (None,)
        self.opened = row.name if isinstance(row, GroupView) else None

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        if action == "approve_alike":
            return bool((group := self.selected_group or self.opened_group) and group.alike)
        return super().check_action(action, parameters)

    def action_approve_alike(self) -> None:
        if group := self.selected_group or self.opened_group:
            offer_alike(self.app, group)


def offer_alike(
    app: BaseApp, group: GroupView, then: Callable[[list[str]], Awaitable[None]] | None = None
) -> None:
    """Ask, and approve the cards that are like the pilot. `then` gets their ids."""

    async def approve() -> None:
        cards = await app.fleet.approve_alike(group.name, seen=group.alike)
        app.tell(f"Approved {count(len(cards), 'card')}.")
        if then:
            await then([card.id for card in cards])

    question = f"Approve {count(len(group.alike), 'card')} whose diffs are like the pilot's?"
    if group.odd:
        question += f"\n\nThese are odd, and stay: {listed([view.id for view in group.odd])}"
    app.push_screen(Confirm(question, "Approve", lambda: app.perform(approve())))


def detail(group: GroupView) -> Content:
    title = styles.joined(styles.text(group.id, styles.MUTED), styles.text(group.title, "bold"))
    note = group.reason or f"enter opens its {count(len(group.cards), 'card')}"
    return title + "\n" + styles.text(note, styles.MUTED)
