"""A list with a cursor. It draws only the visible lines, so a long list stays fast."""

from bisect import bisect_right
from collections.abc import Iterable
from itertools import accumulate
from typing import ClassVar, NamedTuple

from rich.segment import Segment
from textual import events
from textual.binding import Binding, BindingType
from textual.cache import LRUCache
from textual.content import Content, Span
from textual.geometry import Region, Size
from textual.message import Message
from textual.scroll_view import ScrollView
from textual.strip import Strip
from textual.visual import Visual

from fleet.tui import styles


class _Look(NamedTuple):
    """Everything that decides how a line is painted."""

    text: str
    spans: tuple[Span, ...]
    background: str
    at_cursor: bool
    left: int
    width: int


class Rows(ScrollView, can_focus=True):
    ALLOW_SELECT = False
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("down,j", "move(1)", "Down", show=False),
        Binding("up,k", "move(-1)", "Up", show=False),
        Binding("pagedown,ctrl+d", "page(1)", "Page down", show=False),
        Binding("pageup,ctrl+u", "page(-1)", "Page up", show=False),
        Binding("home", "move(-1000000000)", "First", show=False),
        Binding("end,G", "move(1000000000)", "Last", show=False),
    ]

    class Moved(Message):
        """The cursor is on another row, or the list has gained the focus."""

    class Chosen(Message):
        """A row was double-clicked."""

    def __init__(self, id: str | None = None) -> None:
        super().__init__(id=id)
        self.cursor = 0
        self._tops = [0]
        self._strips: LRUCache[_Look, Strip] = LRUCache(1000)
        self._painted: dict[int, _Look] = {}

    def line_of(self, row: int, line: int) -> Content:
        """One of a row's lines, without the cursor's gutter."""
        raise NotImplementedError

    def background_of(self, row: int, line: int) -> str:
        return ""

    def is_gap(self, row: int, line: int) -> bool:
        """Whether the line only separates this row from the next, and so never shows the cursor."""
        return False

    @property
    def count(self) -> int:
        return len(self._tops) - 1

    @property
    def text_width(self) -> int:
        return max(self.scrollable_content_region.width - 1, 1)

    def lay_out(self, heights: Iterable[int], width: int = 0) -> None:
        self._tops = [0, *accumulate(heights)]
        self.cursor = max(min(self.cursor, self.count - 1), 0)
        self.virtual_size = Size(width, self._tops[-1])
        self.repaint()

    def top_of(self, row: int) -> int:
        return self._tops[row]

    def row_at(self, y: int) -> int:
        return bisect_right(self._tops, y) - 1

    def go_to(self, row: int, *, top: bool = False) -> None:
        if not self.count:
            return
        self.cursor = row = max(min(row, self.count - 1), 0)
        self.post_message(self.Moved())
        region = Region(
            self.scroll_offset.x, self._tops[row], 1, self._tops[row + 1] - self._tops[row]
        )
        self.scroll_to_region(region, animate=False, top=top, immediate=True, force=True)
        self.repaint()

    def action_move(self, by: int) -> None:
        self.go_to(self.cursor + by)

    def action_page(self, direction: int) -> None:
        self.go_to(self.row_at(self._tops[self.cursor] + direction * self.size.height))

    def on_focus(self) -> None:
        self.post_message(self.Moved())

    def on_click(self, event: events.Click) -> None:
        offset = event.get_content_offset(self)
        if (
            offset is not None
            and (row := self.row_at(offset.y + self.scroll_offset.y)) < self.count
        ):
            self.go_to(row)
            if event.chain == 2:
                self.post_message(self.Chosen())

    def notify_style_update(self) -> None:
        super().notify_style_update()
        self._strips.clear()

    def repaint(self) -> None:
        """Refresh only the lines that have changed, since painting is the slow part."""
        for y in range(self.size.height):
            if self._look_of(y) != self._painted.get(y):
                self.refresh_line(y + self.scroll_offset.y)

    def render_line(self, y: int) -> Strip:
        self._painted[y] = wanted = self._look_of(y)
        if wanted not in self._strips:
            self._strips[wanted] = self._paint(wanted)
        return self._strips[wanted]

    def _look_of(self, y: int) -> _Look:
        left, top = self.scroll_offset
        width, row = self.scrollable_content_region.width, self.row_at(y + top)
        if row >= self.count:
            return _Look("", (), "", False, left, width)
        line = y + top - self._tops[row]
        content, background = self.line_of(row, line), self.background_of(row, line)
        at_cursor = row == self.cursor and self.has_focus and not self.is_gap(row, line)
        return _Look(content.plain, tuple(content.spans), background, at_cursor, left, width)

    def _paint(self, line: _Look) -> Strip:
        if line.width <= 0:
            return Strip.blank(0)
        right = line.left + line.width
        # The bar shows the cursor on terminals without colour.
        gutter = styles.text("▌", styles.BUSY) if line.at_cursor else Content(" ")
        whole = (gutter + Content(line.text, list(line.spans))).truncate(
            right, ellipsis=True, pad=True
        )
        if shade := "$primary 20%" if line.at_cursor else line.background:
            whole = whole.stylize_before(f"on {shade}")
        (strip,) = Visual.to_strips(
            self, whole, right, 1, self.visual_style, apply_selection=False
        )[:1]
        # The offsets that Textual adds for selecting text would keep equal styles from merging.
        plain = (Segment(text, style and style.clear_meta_and_links()) for text, style, _ in strip)
        return Strip(plain, strip.cell_length).simplify().crop(line.left, right)
