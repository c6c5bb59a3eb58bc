"""The decisions that hold, and the dialogs that make or drop one."""

from collections.abc import Awaitable, Callable
from functools import partial
from typing import ClassVar

from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.content import Content
from textual.widgets import Checkbox, Input, Static

from board.errors import FleetError
from board.steering import Directive
from fleet.api import deciding, review
from fleet.api.deciding import Decision
from fleet.api.retracting import reporting
from fleet.formatting import one_line
from fleet.tui import styles
from fleet.tui.base_app import BaseApp
from fleet.tui.dialogs import Confirm, Dialog, FindEffects, MessageInput, Prompt, Report
from fleet.tui.screens.live import LiveScreen
from fleet.tui.widgets.rows import Rows
from fleet.views import CardView

_EMPTY = "No decision holds. Press a, and say once what every card must do."


class DecisionList(Rows):
    decisions: tuple[Decision, ...] = ()

    def line_of(self, row: int, line: int) -> Content:
        each = self.decisions[row]
        if line:
            return styles.text(f"    {each.scope}; {each.progress}", styles.MUTED)
        return styles.joined(styles.text(each.id, "bold"), styles.text(one_line(each.text, 400)))


class DecisionsScreen(LiveScreen):
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("escape,q,w", "app.pop_screen", "Back"),
        Binding("a", "add", "Decide", tooltip="Make a decision"),
        Binding("enter", "read", "Read", tooltip="Read the whole decision"),
        Binding("d,delete", "drop", "Drop", tooltip="Drop the decision"),
    ]

    def __init__(self) -> None:
        super().__init__()
        self._heading, self._list = Static(id="about"), DecisionList()

    def body(self) -> ComposeResult:
        yield self._heading
        yield self._list

    def show_state(self) -> None:
        self.run_worker(self.app.guarded(self._load()))

    async def _load(self) -> None:
        found = self._list.decisions = tuple(await deciding.decisions(self.app.fleet))
        self._heading.update(styles.text("Decisions" if found else _EMPTY, styles.MUTED))
        self._list.lay_out(2 for _ in found)
        self.refresh_keys()

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        return action not in ("read", "drop") or bool(self._list.decisions)

    def action_add(self) -> None:
        self.app.push_screen(DecisionForm())

    def action_read(self) -> None:
        each = self._list.decisions[self._list.cursor]
        asked = f"Asked: {each.question}\n\n" if each.question else ""
        self.app.push_screen(Report(each.id, f"{asked}{each.text}"))

    def action_drop(self) -> None:
        app, each = self.app, self._list.decisions[self._list.cursor]
        question = f"Drop {each.id}? Work that is finished stays as it is.\n\n{each.text}"
        app.push_screen(
            Confirm(question, "Drop", lambda: app.perform(deciding.drop(app.fleet, each.id)))
        )


class DecisionForm(Dialog):
    AUTO_FOCUS = "MessageInput"

    def compose(self) -> ComposeResult:
        with self.frame("Decide") as frame:
            frame.border_subtitle = "enter lists whom it reaches, tab moves on, esc goes back"
            yield self.explanation("What must every card do?", None)
            yield MessageInput(compact=True, highlight_cursor_line=False)
            yield Input(placeholder="A group, or none for all cards", compact=True)
            yield Checkbox("Leave landed cards alone", compact=True)
            yield Static(classes="complaint")

    @property
    def has_unsaved_input(self) -> bool:
        return bool(self.query_one(MessageInput).text)

    async def on_input_submitted(self) -> None:
        await self.action_send()

    async def action_send(self) -> None:
        text, group = self.query_one(MessageInput).text, self.query_one(Input).value.strip()
        from_now = self.query_one(Checkbox).value
        await _confirm(self, partial(deciding.proposed, text, group or None, from_now=from_now))


class DecidingPrompt(Prompt):
    """Asks for a rejection or an answer, which may be meant for other cards too."""

    BINDINGS: ClassVar[list[BindingType]] = [Binding("ctrl+t", "decide", priority=True)]
    KEYS = "enter sends, ^t decides it for all, ^j starts a line, esc goes back"

    def __init__(
        self,
        view: CardView,
        title: str,
        about: str,
        then: Callable[[str], Awaitable[object]],
        effects: FindEffects | None = None,
    ) -> None:
        super().__init__(title, about, then, effects=effects)
        self._view = view

    async def action_decide(self) -> None:
        fleet, view, text = self.app.fleet, self._view, self.query_one(MessageInput).text
        send = (
            partial(review.send_comments, fleet, view, text)
            if view.card.has_work_to_review
            else partial(fleet.answer, view.id, text, seen=view.card)
        )
        await _confirm(self, partial(deciding.for_cards, text, [view.card]), send)


async def _confirm(
    dialog: Dialog,
    word: Callable[[], Directive],
    first: Callable[[], Awaitable[object]] | None = None,
) -> None:
    """List whom a decision would reach. On a yes, do `first`, make it, and close the dialog."""
    app = dialog.app
    try:
        reach = await deciding.reach(app.fleet, wanted := word())
    except FleetError as error:
        dialog.show_error(str(error))
        return

    async def decide() -> None:
        if first:
            await first()
        app.perform(_decide(app, wanted))

    app.push_screen(Confirm(reach, "Decide", lambda: app.perform(dialog.submit(decide))))


async def _decide(app: BaseApp, wanted: Directive) -> None:
    news: list[str] = []
    async with app.busy("deciding"), reporting(app.fleet, news.append):
        app.tell(f"Decided {(await deciding.decide(app.fleet, wanted)).id}.")
        await deciding.rebuild(app.fleet)
    if news:
        app.push_screen(Report("Pull requests", "\n".join(news)))
