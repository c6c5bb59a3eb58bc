"""The application. It follows changes to the board, and handles the keys that work everywhere."""

import asyncio
from collections.abc import Sequence
from typing import ClassVar

from textual import events
from textual.app import App
from textual.binding import Binding, BindingType

from board.errors import FleetError
from board.events import CardBlocked, CardFailed, CardHeld, Event, Notice, RunCompleted, RunStarted
from fleet.api import Fleet, performing
from fleet.formatting import count, escape_controls
from fleet.tui.base_app import BaseApp
from fleet.tui.dialogs import Confirm, Dialog, Help, Report
from fleet.tui.operations import bindings_for, offer_on_board
from fleet.tui.palette import KeySearch
from fleet.tui.screens.board import BoardScreen
from fleet.tui.screens.decisions import DecisionsScreen
from fleet.tui.screens.live import LiveScreen
from fleet.views import event_text
from fleet.views.actions import BOARD_ACTIONS, BoardAction

_REDRAW_SECONDS = 0.25
_SECONDS_TO_OPEN = 30
_MAX_PASTE_CHARS = 1_000_000
_NEEDS_A_PERSON = (CardBlocked, CardHeld, CardFailed)
_RUNS = (BoardAction.RUN, BoardAction.RUN_ON_FAILING_BASE)


class BoardApp(BaseApp):
    TITLE = "fleet"
    CSS_PATH = "app.tcss"
    COMMANDS: ClassVar = App.COMMANDS | {KeySearch}
    HORIZONTAL_BREAKPOINTS = [(0, "-narrow"), (100, "-wide")]  # noqa: RUF012
    BINDINGS: ClassVar[list[BindingType]] = [
        *bindings_for(BOARD_ACTIONS, "act_on_board"),
        Binding("w", "decisions", "Decide something for all cards, or a group", show=False),
        Binding("exclamation_mark", "problem", "Read why the run stopped", show=False),
        Binding("question_mark", "help", "Help"),
        Binding("q", "quit", "Quit", show=False, tooltip="Quit. A run continues in the background"),
    ]

    def __init__(self, fleet: Fleet, runner: Sequence[str] = (), welcome: str = "") -> None:
        """If there is a `welcome` message, the app shows it and starts the run at once."""
        super().__init__(fleet)
        self._runner = runner
        self._welcome = welcome

    async def on_mount(self) -> None:
        if (theme := await self.fleet.theme()) in self.available_themes:
            self.theme = theme
        self.watch(self, "theme", lambda name: self.perform(self.fleet.set_theme(name)), init=False)
        await self.catch_up()
        await self.push_screen(BoardScreen())
        self.run_worker(self.state.follow(lambda: self.guarded(self.catch_up()), _REDRAW_SECONDS))
        if self._welcome:
            self.tell(self._welcome, seconds=12)
            self._start_run(BoardAction.RUN)

    async def on_event(self, event: events.Event) -> None:
        """Refuse a huge paste before it reaches a field, where it would freeze the screen."""
        if isinstance(event, events.Paste) and len(event.text) > _MAX_PASTE_CHARS:
            self.tell(f"Nothing was pasted: the limit is {_MAX_PASTE_CHARS:,} characters.")
        elif not (isinstance(event, events.Key) and await self._act_at_once(event)):
            await super().on_event(event)

    async def _act_at_once(self, key: events.Key) -> bool:
        """Run a key's action before the next key is passed on, which may be meant for its dialog.

        Textual would first send all waiting keys to the widget that has the focus now.
        """
        if key.is_forwarded or not key.is_printable or not isinstance(self.screen, LiveScreen):
            return False
        if not (bound := self.screen.active_bindings.get(key.key)):
            return False
        await self.run_action(bound.binding.action, bound.node)
        async with asyncio.timeout(_SECONDS_TO_OPEN):
            while not self.screen.is_mounted:
                await asyncio.sleep(0)
        return True

    async def catch_up(self) -> None:
        self._announce(await self.state.refresh())
        self.redraw()

    def redraw(self) -> None:
        shown = [screen for screen in self.screen_stack if isinstance(screen, LiveScreen)]
        if self.is_running and shown and shown[-1].is_mounted:
            shown[-1].redraw()

    def _announce(self, news: Sequence[Event]) -> None:
        waiting = [event for event in news if isinstance(event, _NEEDS_A_PERSON)]
        if waiting:
            lines = [f"{event.card} {event_text.headline(event)}" for event in waiting[:3]]
            title = f"{count(len(waiting), 'card')} for you. Press n"
            self.notify(
                escape_controls("\n".join(lines)), title=title, severity="warning", markup=False
            )
        for event in news:
            if isinstance(event, Notice):
                self.tell(event.text)
            elif isinstance(event, RunStarted):
                self.start_failure = None
            elif isinstance(event, RunCompleted):
                landed = count(len(event.landed), "card")
                key = "v reviews" if self.state.to_review else "L delivers"
                self.tell(
                    f"The run has ended, with {landed} done. {key} the work, and q quits.", 10
                )

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        if action == "act_on_board":
            chosen = BOARD_ACTIONS[int(str(parameters[0]))].action
            return chosen in self.state.actions and not (self.starting and chosen in _RUNS)
        return action != "problem" or bool(self.problem)

    def action_act_on_board(self, index: int) -> None:
        if (action := BOARD_ACTIONS[index].action) in _RUNS:
            self._start_run(action)
        else:
            offer_on_board(self, action)

    def _start_run(self, action: BoardAction) -> None:
        """Start a run. The header shows that it is starting, and the banner any failure."""

        async def start() -> None:
            try:
                await performing.on_board(self.fleet, action, self._runner)
            except FleetError as error:
                self.start_failure = str(error)
            finally:
                self.starting = False

        self.starting, self.start_failure = True, None
        self.redraw()
        self.perform(start())

    async def action_quit(self) -> None:
        if isinstance(self.screen, Dialog) and self.screen.has_unsaved_input:
            self.push_screen(Confirm("Quit, and lose what you typed?", "Quit", self.exit))
        elif self.activities:
            question = f"The board is still {self.activities[0]}. Quit, and stop that?"
            self.push_screen(Confirm(question, "Quit", self.exit))
        else:
            self.exit()

    def action_problem(self) -> None:
        self.push_screen(Report("The run", self.problem or ""))

    def action_decisions(self) -> None:
        self.push_screen(DecisionsScreen())

    def action_help(self) -> None:
        self.push_screen(Help(self.screen))
