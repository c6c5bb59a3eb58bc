"""The dependency graph, with each card's state and the critical path."""

from typing import ClassVar

from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.content import Content
from textual.widgets import Static

from board.graph import Graph
from fleet.api.live_board import LiveBoard
from fleet.formatting import count, one_line
from fleet.tui import labels, lanes, styles
from fleet.tui.screens.card import CardScreen
from fleet.tui.screens.card_actions import CardActionsScreen
from fleet.tui.widgets.rows import Rows

CRITICAL = "◆"
_LABEL_WIDTH = 50


class GraphView(Rows):
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("left,h", "scroll_left", "Scroll left", show=False),
        Binding("right,l", "scroll_right", "Scroll right", show=False),
    ]

    def __init__(self, state: LiveBoard) -> None:
        super().__init__()
        self._state = state
        self._views = state.cards
        self.rows: list[lanes.Row] = []
        self.critical: list[str] = []
        self._lanes_width = 0

    @property
    def selected(self) -> str | None:
        return self.rows[self.cursor].card if self.rows else None

    def position(self, card_id: str | None) -> int:
        return next((i for i, row in enumerate(self.rows) if row.card == card_id), self.cursor)

    def rebuild(self) -> None:
        selected, board, self._views = self.selected, self._state.board, self._state.cards
        self.rows = lanes.draw({card.id: card.spec.after for card in board.values()})
        self.critical = Graph(board).critical_path()
        self.cursor = self.position(selected)
        self._lanes_width = (
            max((max(len(row.line), len(row.below)) for row in self.rows), default=0) + 1
        )
        self.lay_out((2 for _ in self.rows), self._lanes_width + _LABEL_WIDTH)

    def is_gap(self, row: int, line: int) -> bool:
        return line == 1

    def line_of(self, row: int, line: int) -> Content:
        drawn = self.rows[row]
        view = self._views[drawn.card]
        if line:
            after = ", ".join(view.card.spec.after)
            return styles.text(
                f"{drawn.below:<{self._lanes_width}}  {after and f'after {after}'}", styles.MUTED
            )
        before, _, rest = f"{drawn.line:<{self._lanes_width}}".partition(lanes.NODE)
        graph = (
            styles.text(before, styles.MUTED)
            + styles.mark(view.stage)
            + styles.text(rest, styles.MUTED)
        )
        critical = drawn.card in self.critical
        name = (
            styles.text(f"{CRITICAL} {drawn.card}", f"bold {styles.RELATED}")
            if critical
            else styles.text(f"  {drawn.card}", "bold")
        )
        return graph + styles.joined(
            name,
            styles.text(view.stage, styles.COLOURS[view.stage.tone] or styles.MUTED),
            labels.base(view, self._state),
            labels.flag_count(view),
            styles.text(one_line(view.card.spec.title)),
        )


class GraphScreen(CardActionsScreen):
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("escape,q,g", "app.pop_screen", "Back"),
        Binding("enter", "open", "Open", tooltip="Open the card"),
    ]

    def __init__(self, start: str | None) -> None:
        super().__init__()
        self._start = start
        self._version = 0

    def body(self) -> ComposeResult:
        self._graph = GraphView(self.app.state)
        yield Static(id="about")
        yield self._graph

    def on_mount(self) -> None:
        self.redraw()
        self.call_after_refresh(self.select, self._start)

    @property
    def selected_id(self) -> str | None:
        return self._graph.selected

    def select(self, card_id: str) -> None:
        self._graph.go_to(self._graph.position(card_id))

    def show_state(self) -> None:
        if self._version == self.app.state.version:
            return
        self._version = self.app.state.version
        self._graph.rebuild()
        if path := self._graph.critical:
            label = styles.text(
                f"{CRITICAL} Critical path, {count(len(path), 'card')}: ", f"bold {styles.RELATED}"
            )
            about = label + " → ".join(path)
        else:
            about = styles.text(
                "No card is left to do. Go back, and press a to add one.", styles.MUTED
            )
        self.query_one("#about", Static).update(about)

    def on_rows_moved(self) -> None:
        self.refresh_keys()

    def on_rows_chosen(self) -> None:
        self.action_open()

    def action_open(self) -> None:
        if self.selected_id:
            self.app.push_screen(CardScreen(self.selected_id))
