"""Dialogs that ask one question or show one message."""

from collections.abc import Awaitable, Callable
from typing import Any, ClassVar

from textual import events
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Horizontal, Vertical, VerticalScroll
from textual.content import Content
from textual.screen import ModalScreen, Screen
from textual.widgets import Button, Static, TextArea

from board.errors import FleetError
from fleet.formatting import escape_controls
from fleet.os_errors import translated_os_errors
from fleet.tui import styles
from fleet.tui.base_app import BaseApp
from fleet.tui.palette import actions_on
from fleet.views.stages import Stage
from mcp_servers.text import cut

# An error may quote what was typed, and must not push the fields off the screen.
_MAX_ERROR_CHARS = 1000

# Works out what a decision would do to other cards, in words.
FindEffects = Callable[[], Awaitable[str]]


class Effects(Static):
    """What else a decision would change. That is slow to find out, so the dialog opens first."""

    def __init__(self, find: FindEffects) -> None:
        looking = styles.text("Looking for the cards that this affects…", styles.MUTED)
        super().__init__(looking, classes="effects")
        self._find = find
        self.is_known = False

    def on_mount(self) -> None:
        self.run_worker(self._show())

    async def _show(self) -> None:
        try:
            with translated_os_errors():
                self.update(styles.text(await self._find(), styles.NEEDS_YOU))
        except FleetError as error:
            self.update(styles.text(f"The effect on other cards is unknown. {error}", styles.BAD))
        self.is_known = True


class Dialog(ModalScreen[None]):
    app: BaseApp
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("escape", "close"),
        Binding("down,j", "scroll(1)"),
        Binding("up,k", "scroll(-1)"),
    ]

    _submitted = False

    def on_mount(self) -> None:
        """Focus the first field now. Textual would wait, and early keys would miss the field."""
        for widget in self.query(self.AUTO_FOCUS)[:1] if self.AUTO_FOCUS else ():
            self.set_focus(widget)

    @property
    def has_unsaved_input(self) -> bool:
        return False

    @property
    def is_complete(self) -> bool:
        """Whether all that a person should read before deciding is on the screen."""
        return all(each.is_known for each in self.query(Effects))

    def explanation(self, text: str, effects: FindEffects | None) -> VerticalScroll:
        more = [Effects(effects)] if effects else []
        return VerticalScroll(Static(styles.text(text)), *more, can_focus=False)

    def frame(self, title: str) -> Vertical:
        frame = Vertical(classes="frame")
        frame.border_title = styles.text(title)
        return frame

    def action_close(self) -> None:
        if self._submitted or not self.is_active:
            return
        if self.has_unsaved_input:
            self.app.push_screen(Confirm("Throw away what you typed?", "Discard", self.dismiss))
        else:
            self.dismiss()

    def action_scroll(self, lines: int) -> None:
        for body in self.query(VerticalScroll):
            body.scroll_relative(y=lines, animate=False)

    async def submit(self, operation: Callable[[], Awaitable[object]]) -> None:
        """Run the operation and close. If it fails, show the error and keep what was typed."""
        if self._submitted:
            return
        self._submitted = True
        try:
            await operation()
        except FleetError as error:
            self._submitted = False
            self.show_error(str(error))
            return
        while self in self.app.screen_stack:  # the palette may have opened over it meanwhile
            self.app.pop_screen()

    def show_error(self, message: str) -> None:
        self.query_one(".complaint", Static).update(
            styles.text(cut(message, _MAX_ERROR_CHARS), styles.BAD)
        )


class Confirm(Dialog):
    AUTO_FOCUS = "#no"
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("y", "confirm"),
        Binding("n", "close"),
        Binding("left,h,right,l", "app.focus_next"),
    ]

    def __init__(
        self,
        question: str,
        verb: str,
        then: Callable[[], object],
        effects: FindEffects | None = None,
    ) -> None:
        super().__init__()
        self._question, self._verb, self._then = question, verb, then
        self._effects = effects

    def compose(self) -> ComposeResult:
        with self.frame(self._verb):
            yield self.explanation(self._question, self._effects)
            with Horizontal(classes="buttons"):
                yield Button(f"{self._verb} (y)", "primary", id="yes", compact=True)
                yield Button("Back (n)", id="no", compact=True)

    def on_button_pressed(self, event: Button.Pressed) -> None:
        (self.action_confirm if event.button.id == "yes" else self.action_close)()

    def action_confirm(self) -> None:
        if self.is_active and self.is_complete:
            self.dismiss()
            self._then()


class MessageInput(TextArea):
    """A box for a message, which grows with its text. Enter sends it."""

    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("enter", "screen.send", priority=True),
        Binding("ctrl+j,shift+enter,alt+enter", "new_line"),
    ]

    def on_mount(self) -> None:
        self.move_cursor(self.document.end)

    def action_new_line(self) -> None:
        self.insert("\n")

    async def _on_paste(self, event: events.Paste) -> None:
        """Escape pasted text. Textual's own handler then inserts it."""
        event.text = escape_controls("\n".join(event.text.splitlines()))


class Prompt(Dialog):
    AUTO_FOCUS = "MessageInput"
    KEYS = "enter sends, ^j starts a line, esc goes back"

    def __init__(
        self,
        title: str,
        about: str,
        then: Callable[[str], Awaitable[object]],
        value: str = "",
        effects: FindEffects | None = None,
    ) -> None:
        super().__init__()
        self._heading, self._about, self._then, self._value = title, about, then, value
        self._effects = effects

    def compose(self) -> ComposeResult:
        with self.frame(self._heading) as frame:
            frame.border_subtitle = self.KEYS
            yield self.explanation(self._about, self._effects)
            yield MessageInput(
                escape_controls(self._value), compact=True, highlight_cursor_line=False
            )
            yield Static(classes="complaint")

    @property
    def has_unsaved_input(self) -> bool:
        return self.query_one(MessageInput).text != escape_controls(self._value)

    async def action_send(self) -> None:
        if self.is_complete:
            await self.submit(lambda: self._then(self.query_one(MessageInput).text))


class Report(Dialog):
    BINDINGS: ClassVar[list[BindingType]] = [Binding("q,enter,question_mark", "close")]

    def __init__(self, title: str, body: str | Content) -> None:
        super().__init__()
        self._heading = title
        self._body = styles.text(body) if isinstance(body, str) else body

    def compose(self) -> ComposeResult:
        with self.frame(self._heading) as frame:
            frame.border_subtitle = "esc closes"
            yield VerticalScroll(Static(self._body))


class Help(Report):
    def __init__(self, screen: Screen[Any]) -> None:
        actions = list(actions_on(screen))
        rows = [(each.keys, each.name) for each in actions] + [
            ("^p", "Find any action, or change the theme")
        ]
        width = max(len(keys) for keys, _ in rows)
        lines = [
            styles.text(f"{keys:>{width}}  ", f"bold {styles.BUSY}") + name for keys, name in rows
        ]
        badges = [styles.badge(each).truncate(14, pad=True) for each in Stage]
        legend = [Content().join(badges[at : at + 5]) for at in range(0, len(badges), 5)]
        super().__init__("Keys", Content("\n").join([*lines, Content(), *legend]))
