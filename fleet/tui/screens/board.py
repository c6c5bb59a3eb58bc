"""The board: five columns of cards."""

from collections.abc import Iterable
from typing import ClassVar

from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Horizontal, Vertical
from textual.content import Content
from textual.widgets import Input, Static

from fleet.formatting import count, one_line
from fleet.tui import labels, planning, styles
from fleet.tui.screens.card import CardScreen
from fleet.tui.screens.form import CardForm
from fleet.tui.screens.graph import GraphScreen
from fleet.tui.screens.grouping import GroupingScreen, detail
from fleet.tui.screens.review import ReviewScreen
from fleet.tui.screens.tools import ToolsScreen
from fleet.tui.widgets.cached_static import CachedStatic
from fleet.tui.widgets.column import Column
from fleet.views import CardView
from fleet.views.groups import Row
from fleet.views.review_queue import ReviewQueue
from fleet.views.stages import Lane

_BY_URGENCY = (3, 2, 1, 0, 4)
_FIRST_STEPS = """\
The board is empty.

Press a to add a card: something for an agent to do, and a check that proves it.
Or press A, and an agent proposes cards for your goal.
Then press r to run, and L to deliver the work to your branch.

To see an example first, quit with q and type: fleet demo"""


class BoardScreen(GroupingScreen):
    AUTO_FOCUS = None
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("a", "add", "Add", tooltip="Add a card"),
        Binding("A", "plan", "Have an agent propose cards for a goal", show=False),
        Binding("enter", "open", "Open the card or the group", show=False),
        Binding("v", "review", "Review", tooltip="Review each card that awaits your decision"),
        Binding("left,h", "column(-1)", "Left", show=False),
        Binding("right,l", "column(1)", "Right", show=False),
        Binding("down", "leave_search", show=False),
        Binding("slash", "search", "Search, by any words or status", show=False),
        Binding("escape", "clear", "Clear the search or the marks, or close the group", show=False),
        Binding("c", "toggle_cancelled", "Show or hide cancelled cards", show=False),
        Binding("g", "graph", "Graph", tooltip="Show the graph"),
        Binding("t", "tools", "Show the tools", show=False),
    ]

    def __init__(self) -> None:
        super().__init__()
        self._columns: list[Column] = []
        self._search = Input(
            placeholder="Search. enter goes to the cards, esc clears", id="search", compact=True
        )
        self._with_cancelled = False
        self._current = 0
        self._shown: object = None

    def body(self) -> ComposeResult:
        self._columns = [Column(self.app.state, name.lower().replace(" ", "-")) for name in Lane]
        yield self._search
        yield CachedStatic(id="group")
        yield Static(styles.text(_FIRST_STEPS), id="empty")
        with Horizontal(id="columns"):
            for column in self._columns:
                yield Vertical(CachedStatic(), column, classes="lane")
        yield CachedStatic(id="detail")

    def on_mount(self) -> None:
        self._search.display = False
        self.redraw()
        self._focus_first_of(_BY_URGENCY)

    @property
    def selected_id(self) -> str | None:
        return self._columns[self._current].selected

    def select(self, card_id: str) -> None:
        if not any(card_id in column.ids for column in self._columns):
            self.open_group_of(card_id)
            self.action_clear_search()
        for index, column in enumerate(self._columns):
            if card_id in column.ids:
                column.go_to(column.ids.index(card_id))
                self._focus_column(index)

    def show_state(self) -> None:
        state = self.app.state
        shown = (state.version, self._search.value, self._with_cancelled, self.marks, self.opened)
        if shown != self._shown:
            self._shown = shown
            selected = self.selected_id
            visible = list(filter(self._is_visible, state.cards.values()))
            self._fill_columns(self.rows(visible, is_searching=bool(self._search.value)))
            self.show_heading(self.query_one("#group", CachedStatic))
            if isinstance(self.focused, Column):
                self._keep_focus_on(selected)
            self.set_class(not state.cards, "-empty")
            self._show_selection()
        # Running cards' steps and clocks change even when no card moves.
        self.query_one("#running", Column).repaint()

    def _fill_columns(self, views: list[Row]) -> None:
        for name, column in zip(Lane, self._columns, strict=True):
            in_column = [view for view in views if view.stage.lane is name]
            column.marks = self.marks
            column.show(sorted(in_column, key=_by_priority) if name is Lane.READY else in_column)
            title = styles.text(
                f"{name} {len(in_column)}",
                styles.NEEDS_YOU if in_column and name is Lane.NEEDS_YOU else "",
            )
            lane = column.query_ancestor(Vertical)
            if lane.query_one(CachedStatic).content != title:
                lane.border_title = title
                lane.query_one(CachedStatic).show(title)

    def _keep_focus_on(self, card_id: str | None) -> None:
        """Move the focus with the card, so that the next key press cannot act on another card."""
        if card_id != self.selected_id and any(card_id in each.ids for each in self._columns):
            self.select(str(card_id))
        elif self.selected_id is None:
            self._focus_first_of(_BY_URGENCY)

    def _is_visible(self, view: CardView) -> bool:
        words = self._search.value.casefold().split()
        if view.status == "cancelled" and not (self._with_cancelled or "cancelled" in words):
            return False
        spec = view.card.spec
        fields = (
            view.id,
            view.status,
            view.stage,
            spec.base or "",
            spec.group or "",
            spec.title,
            spec.body,
        )
        searchable = " ".join([*fields, *view.card.branch.flags]).casefold() if words else ""
        return all(word in searchable for word in words)

    def on_rows_moved(self) -> None:
        if isinstance(self.focused, Column):
            self._current = self._columns.index(self.focused)
        self._show_selection()
        self.refresh_keys()

    def on_rows_chosen(self) -> None:
        self.action_open()

    def _show_selection(self) -> None:
        view, related = self.selected, {}
        if view:
            related = dict.fromkeys(view.card.spec.after, "↑ parent")
            related |= dict.fromkeys(self.app.state.children.get(view.card.id, ()), "↓ child")
        for column in self._columns:
            if related != column.related:
                column.related = related
                column.repaint()
        self.query_one("#detail", CachedStatic).show(self._detail(view))

    def _detail(self, view: CardView | None) -> Content:
        if group := self.selected_group:
            return detail(group)
        if view is None:
            hint = "No card here matches. esc clears the search." if self._search.value else ""
            return styles.text(hint, styles.MUTED)
        card = view.card
        after = f"after {', '.join(card.spec.after)}" if card.spec.after else ""
        note = view.reason_beside_flags or card.branch.summary or after or card.spec.body
        title = styles.joined(
            styles.badge(view.stage),
            styles.text(card.id, styles.MUTED),
            labels.base(view, self.app.state),
            styles.text(card.spec.title, "bold"),
        )
        notes = styles.joined(*labels.flags(view), styles.text(one_line(note, 400), styles.MUTED))
        if marked := self.marked:
            hint = f"{count(len(marked), 'card')} marked. The keys act on those. esc unmarks them."
            notes = styles.text(hint, styles.NEEDS_YOU)
        return title + "\n" + notes

    def _focus_column(self, index: int) -> None:
        self._current = index
        self.set_focus(self._columns[index])

    def _focus_first_of(self, indices: Iterable[int]) -> None:
        """Focus the first of these columns that has a card, or else the current column."""
        self._focus_column(next((i for i in indices if self._columns[i].ids), self._current))

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        if action == "review":
            return bool(self.app.state.to_review)
        return super().check_action(action, parameters)

    def action_review(self) -> None:
        queue = ReviewQueue()
        if card_id := queue.take_next(self.app.state.cards):
            self.app.push_screen(ReviewScreen(card_id, queue))

    def action_column(self, by: int) -> None:
        onward = range(self._current + by, len(self._columns) if by > 0 else -1, by)
        self._focus_first_of(onward)

    def action_open(self) -> None:
        if group := self.selected_group:
            self.opened = group.name
            self.redraw()
            self._focus_first_of(_BY_URGENCY)
        elif self.selected_id:
            self.app.push_screen(CardScreen(self.selected_id))

    def action_add(self) -> None:
        self.app.push_screen(CardForm(self.app.state))

    def action_plan(self) -> None:
        planning.ask_for_goal(self.app)

    def action_graph(self) -> None:
        self.app.push_screen(GraphScreen(self.selected.id if self.selected else None))

    def action_tools(self) -> None:
        self.app.push_screen(ToolsScreen())

    def action_toggle_cancelled(self) -> None:
        self._with_cancelled = not self._with_cancelled
        self.app.tell(
            f"Cancelled cards are {'under Done' if self._with_cancelled else 'hidden'}.", 3
        )
        self.redraw()

    def action_search(self) -> None:
        self._search.display = True
        self.set_focus(self._search)

    def action_clear(self) -> None:
        if self._search.display:
            self.action_clear_search()
        elif self.marks or not (group := self.opened_group):
            self.mark(frozenset())
        else:
            self.opened = None
            self.redraw()
            self.select(group.id)

    def action_clear_search(self) -> None:
        self._search.value, self._search.display = "", False
        self.redraw()
        self._focus_column(self._current)

    def on_input_changed(self) -> None:
        self.redraw()

    def on_input_submitted(self) -> None:
        self.action_leave_search()

    def action_leave_search(self) -> None:
        self._search.display = bool(self._search.value)
        self._focus_first_of([self._current, *range(len(self._columns))])


def _by_priority(row: Row) -> int:
    return -row.card.spec.priority if isinstance(row, CardView) else 0
