"""One column of the board."""

from collections.abc import Collection, Mapping, Sequence
from functools import lru_cache

from rich.cells import chop_cells
from textual.content import Content

from board.cards import CLOSED
from board.evidence import Grade
from fleet.api.live_board import LiveBoard
from fleet.formatting import one_line, short
from fleet.tui import labels, styles
from fleet.tui.widgets.rows import Rows
from fleet.views import CardView
from fleet.views.groups import GroupView, Row
from fleet.views.stages import Lane

_INDENT = Content("  ")


class Column(Rows):
    def __init__(self, state: LiveBoard, id: str) -> None:
        super().__init__(id)
        self.state = state
        self.ids: list[str] = []
        # The selected card's parents and children, each with its label.
        self.related: Mapping[str, str] = {}
        # The serials of the cards that a person has marked.
        self.marks: Collection[int] = ()
        self._views: Sequence[Row] = ()
        self._titles: Sequence[tuple[str, ...]] = ()

    @property
    def selected(self) -> str | None:
        return self.ids[self.cursor] if self.ids else None

    def show(self, views: Sequence[Row]) -> None:
        """Show these cards. The cursor stays on its card, and the visible cards do not move."""
        selected, first = self.selected, self.row_at(self.scroll_offset.y)
        anchor = self.ids[first] if self.scroll_offset.y > 0 and first < self.count else None
        within = self.scroll_offset.y - self.top_of(first)
        self._views, self.ids = views, [view.id for view in views]
        if selected in self.ids:
            self.cursor = self.ids.index(selected)
        width = max(self.text_width - 2, 2)
        self._titles = [_wrapped(_title(view), width) for view in views]
        tiles = zip(self._titles, views, strict=True)
        self.lay_out(len(title) + 2 + len(self._details(view)) for title, view in tiles)
        if anchor in self.ids:
            self.scroll_to(
                y=self.top_of(self.ids.index(anchor)) + within, animate=False, force=True
            )

    def on_resize(self) -> None:
        self.show(self._views)

    def is_gap(self, row: int, line: int) -> bool:
        return self.top_of(row) + line + 1 == self.top_of(row + 1)

    def line_of(self, row: int, line: int) -> Content:
        if self.is_gap(row, line):
            return Content()
        view, title = self._views[row], self._titles[row]
        if line < len(title):
            lead = _INDENT if line else styles.mark(view.stage) + " "
            return lead + Content(title[line]).stylize(styles.MUTED if _has_ended(view) else "bold")
        if line == len(title):
            return self._byline(view)
        # A column that has just become narrow is painted once before it is laid out again.
        details = self._details(view)[line - len(title) - 1 :]
        return _INDENT + details[0] if details else Content()

    def _byline(self, view: Row) -> Content:
        if isinstance(view, GroupView):
            return _INDENT + styles.text(view.id, styles.MUTED)
        card = view.card
        if card.serial in self.marks:
            return styles.text(f"◆ {card.id}", "bold reverse")
        if relation := self.related.get(card.id):
            return styles.text(
                f"{relation[0] if self._is_narrow else relation} {card.id}",
                f"bold {styles.RELATED}",
            )
        name = styles.text(card.id, styles.MUTED)
        if self._is_narrow or view.stage != view.status:
            return _INDENT + name
        priority = styles.text(f"{card.spec.priority:+}") if card.spec.priority else None
        return _INDENT + styles.joined(name, _stage(view), priority)

    def _details(self, view: Row) -> list[Content]:
        if isinstance(view, GroupView):
            return [styles.toned(text, tone) for text, tone in view.progress]
        lines = [
            # A stage such as "to review" gets its own line, where it is never cut short.
            _stage(view) if view.stage != view.status else None,
            labels.base(view, self.state),
            labels.flag_count(view),
        ]
        if view.verdict and not (view.card.landing.delivered and view.card.landing.checked):
            is_sound = view.verdict.startswith((Grade.PROVEN, Grade.PASSED))
            lines.append(styles.text(view.verdict, styles.MUTED if is_sound else styles.NEEDS_YOU))
        says_why = not self._is_narrow and (view.card.branch.early or not view.is_at_work)
        if says_why and (reason := view.reason_beside_flags):
            lines.append(styles.text(one_line(reason), styles.MUTED))
        if view.is_at_work:
            lines += self._activity(view)
        return [line for line in lines if line is not None]

    def _activity(self, view: CardView) -> list[Content]:
        state, card_id = self.state, view.card.id
        usage = state.cards.get(card_id, view).card.spent.usage
        began = state.started_at.get(card_id) if state.run.pid else None
        figures = [
            styles.clock(state.now - began) if began else "",
            "" if usage.total is None else f"{short(usage.total)} tok",
            "" if usage.hit_rate is None else f"{usage.hit_rate:.0%} hit",
        ]
        return [
            styles.text(state.steps.get(card_id, view.status), styles.BUSY),
            styles.text(" ".join(filter(None, figures)), styles.MUTED),
        ]

    @property
    def _is_narrow(self) -> bool:
        return self.text_width < 15


def _stage(view: CardView) -> Content:
    return styles.toned(view.stage, view.stage.tone)


def _title(view: Row) -> str:
    return view.title if isinstance(view, GroupView) else view.card.spec.title


def _has_ended(view: Row) -> bool:
    if isinstance(view, GroupView):
        return view.stage.lane is Lane.DONE
    return view.card.state in CLOSED and not view.needs_person


@lru_cache(maxsize=20_000)
def _wrapped(title: str, width: int) -> tuple[str, ...]:
    """Wrap a title to two lines at most. The second line is truncated when it is drawn."""
    plain = styles.text(one_line(title)).plain
    first = next(iter(chop_cells(plain, width)), plain)
    if first == plain:
        return (plain,)
    if plain[len(first)] != " " and " " in first:
        first = first.rpartition(" ")[0]
    return first, plain[len(first) :].lstrip()
