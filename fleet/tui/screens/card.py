"""One card: its conversation, its diff, its checks and its history."""

import asyncio
from typing import ClassVar

import watchfiles
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.content import Content
from textual.widgets import TabbedContent, TabPane, Tabs

from board.actions import Action
from board.errors import Refused
from board.events import Event
from board.steering import decisions_heard
from fleet.formatting import listed, one_line, tokens
from fleet.live_output import LiveOutputFile
from fleet.tui import labels, styles
from fleet.tui.screens.card_actions import CardActionsScreen
from fleet.tui.widgets.cached_static import CachedStatic
from fleet.tui.widgets.diff_view import DiffView
from fleet.tui.widgets.logs import CardLog, CheckLog, ConversationLog, History
from fleet.views import CardView
from fleet.views.fields import FieldKind, settings
from fleet.views.stages import Tone

TABS = ("transcript", "diff", "checks", "history")


class CardScreen(CardActionsScreen):
    AUTO_FOCUS = None
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("escape,q", "app.pop_screen", "Back"),
        *(
            Binding(str(n), f"tab('{tab}')", f"Show the {tab}", show=False)
            for n, tab in enumerate(TABS, 1)
        ),
        Binding("left,h", "turn(-1)", "Previous tab", show=False),
        Binding("right,l", "turn(1)", "Next tab", show=False),
    ]

    def __init__(self, card_id: str) -> None:
        super().__init__()
        self._id_shown = card_id
        self._history: list[Event] = []
        self._stale = asyncio.Event()
        self._unmounted = asyncio.Event()
        self._diff_as_of: object = None
        # Keep references, since a worker may wake during unmounting, when a query would fail.
        self._transcript = ConversationLog()
        self.diff_view = DiffView()
        self._panes = dict(
            zip(TABS, (self._transcript, self.diff_view, CheckLog(), History()), strict=True)
        )
        self._tab = TABS[0]

    @property
    def selected_id(self) -> str:
        return self._id_shown

    @property
    def shows_diff(self) -> bool:
        return self._tab == "diff"

    def select(self, card_id: str) -> None:
        if card_id != self._id_shown:
            self.app.switch_screen(CardScreen(card_id))

    def body(self) -> ComposeResult:
        yield CachedStatic(id="about")
        in_review = self.selected and self.selected.awaits_review
        with TabbedContent(initial="diff" if in_review else "transcript"):
            for number, (tab, content) in enumerate(self._panes.items(), 1):
                yield TabPane(f"{number} {tab.capitalize()}", content, id=tab)

    def on_mount(self) -> None:
        self.query_one(Tabs).can_focus = False  # so that tab goes from the diff to the request
        self.run_worker(self._keep_loading())
        self.run_worker(self._follow_live_output())

    def on_unmount(self) -> None:
        self._unmounted.set()

    def show_state(self) -> None:
        view = self.selected
        about = (
            self.about(view)
            if view
            else styles.text("This card has been removed or renamed.", styles.MUTED)
        )
        self.query_one("#about", CachedStatic).show(about, resize=True)
        self._stale.set()

    def about(self, view: CardView) -> Content:
        card = view.card
        facts = [
            card.id,
            view.verdict,
            *(
                f"{field.label.lower()} {one_line(text, 60)}"
                for field, text in settings(card)
                if field.kind not in (FieldKind.LINES, FieldKind.FLAG)
            ),
            f"{card.progress.attempts} handed back" if card.progress.attempts else "",
            view.request,
            f"heard {listed(heard)}" if (heard := decisions_heard(card)) else "",
            tokens(card.spent.usage),
        ]
        status = styles.joined(
            styles.badge(view.stage),
            labels.base(view, self.app.state),
            *(styles.text(fact, styles.MUTED) for fact in facts),
        )
        reason = view.reason_beside_flags
        words = card.branch.summary if card.progress.claims else card.spec.body
        note = reason or ("" if self.shows_diff else words)  # the diff has both beside it
        lines = [
            styles.text(one_line(card.spec.title), "bold"),
            status,
            *labels.flags(view),
            styles.toned(one_line(note, 240), view.stage.tone if reason else Tone.PLAIN),
        ]
        return styles.joined(*lines, between="\n")

    def on_tabbed_content_tab_activated(self, event: TabbedContent.TabActivated) -> None:
        self._tab = event.tabbed_content.active
        pane = self._panes[self._tab]
        self.set_focus(pane.lines if isinstance(pane, DiffView) else pane)
        self._diff_as_of = None
        self.redraw()

    def action_tab(self, tab: str) -> None:
        self.set_focus(None)  # otherwise the focused widget would activate its old tab again
        self.query_one(TabbedContent).active = tab

    def action_turn(self, by: int) -> None:
        self.action_tab(TABS[(TABS.index(self._tab) + by) % len(TABS)])

    async def perform(self, view: CardView, action: Action, text: str = "") -> None:
        try:
            await super().perform(view, action, text)
        except Refused:  # the diff may have changed with no event, as by a person's edit
            self._diff_as_of = None
            self._stale.set()
            raise

    async def _keep_loading(self) -> None:
        while await self._stale.wait():
            self._stale.clear()
            if self.selected:
                await self.app.guarded(self._load())

    async def _load(self) -> None:
        """Update the visible tab only."""
        view, history = self.view, self._history
        history += await self.app.fleet.history(view.card, after=history[-1].id if history else 0)
        content = self._panes[self._tab]
        if isinstance(content, CardLog):
            await content.extend(history)
            self._show_live_output()
        elif self._diff_as_of == (as_of := (len(history), view.findings)):
            self.diff_view.show_request(view)  # its group moves on without it
        else:
            self._diff_as_of = as_of
            await self.diff_view.load(view, history)
            self.refresh_keys()

    async def _follow_live_output(self) -> None:
        path = self._live_output.path
        async for _ in watchfiles.awatch(
            path.parent,
            watch_filter=lambda _, changed: changed == str(path),
            debounce=100,
            stop_event=self._unmounted,
        ):
            self._show_live_output()

    @property
    def _live_output(self) -> LiveOutputFile:
        return self.app.state.live_output(self._id_shown)

    def _show_live_output(self) -> None:
        state = self.app.state
        step = f"… {state.steps.get(self._id_shown, '')}"
        if view := self.selected:
            is_running = bool(state.run.pid)
            keys = {"draft": " Press y.", "ready": "" if is_running else " Press r."}
            why = view.why_idle(is_running=is_running)
            self._transcript.explain_if_empty(why + keys.get(view.status, ""))
        if self.selected and self.selected.is_at_work:
            self._transcript.show_live_output(self._live_output.read(), step)
        else:
            self._transcript.show_live_output("", "")
