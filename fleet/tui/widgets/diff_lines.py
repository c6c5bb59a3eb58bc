"""The lines of a diff in reading order, with findings, comments and moves beneath them."""

import asyncio
from collections import defaultdict
from collections.abc import Iterator
from typing import ClassVar, NamedTuple

from textual.binding import Binding, BindingType
from textual.content import Content

from fleet.formatting import count, one_line
from fleet.git.numbered_diff import DiffFile, DiffLine, NumberedDiff
from fleet.tui import notes, styles
from fleet.tui.syntax import Highlighter
from fleet.tui.widgets.rows import Rows
from fleet.views.reading import Reading
from fleet.views.reading.files import FileView

NOTHING = Reading(NumberedDiff(), [], [], [], [])

_SHADES = {"+": "$success 12%", "-": "$error 12%", "file": "$foreground 10%"}
_SIGNS = {"+": styles.GOOD, "-": styles.BAD}
_MOVED, _NOTED = "$primary 8%", "$warning 12%"
_NUMBER_WIDTH = 6


class _Note(NamedTuple):
    # Of the line that it belongs to.
    at: int
    content: Content
    shade: str


class DiffLines(Rows):
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("left,h", "scroll_sideways(-1)", "Scroll left", show=False),
        Binding("right,l", "scroll_sideways(1)", "Scroll right", show=False),
    ]

    def __init__(self) -> None:
        super().__init__()
        self.reading = NOTHING
        self._highlighter = Highlighter(())
        self._code_width = self._note_width = 0
        # A line of the diff is its index there.
        self._rows: list[int | _Note] = []
        self._moved: set[int] = set()
        # Why each file that is folded now is so, by its path.
        self._folded: dict[str, str] = {}
        # Whether the person has folded a file or unfolded it.
        self._chosen: dict[str, bool] = {}

    @property
    def index(self) -> int:
        """That of the line at the cursor, in the diff."""
        row = self._rows[self.cursor]
        return row if isinstance(row, int) else row.at

    @property
    def file(self) -> DiffFile:
        return self.reading.diff.lines[self.index].file

    async def show(self, reading: Reading) -> None:
        if reading.diff is not self.reading.diff:
            self._code_width = await asyncio.to_thread(_code_width, reading.diff)
            self._highlighter, self._rows = Highlighter(reading.diff.lines), []
        self.reading = reading
        self._moved = {i for move in reading.moves for i in (*move.removed, *move.added)}
        self._arrange()

    def go_to_line(self, index: int) -> None:
        """Unfold the line's file if it has to be, and show the line with what comes before it."""
        if index not in self._rows:
            self._chosen[self.reading.diff.lines[index].file.path] = False
            self._arrange()
        row = self._rows.index(index)
        self.go_to(row - 3 * self.reading.diff.lines[index].is_code, top=True)
        self.go_to(row)

    def reveal_notes(self) -> None:
        """Scroll until the notes under the cursor are in view."""
        row = last = self.cursor
        while last + 1 < self.count and isinstance(self._rows[last + 1], _Note):
            last += 1
        self.go_to(last)
        self.go_to(row)

    def toggle_fold(self) -> None:
        file = self.file
        self._chosen[file.path] = file.path not in self._folded
        self._arrange()
        self.go_to_line(file.first_line)

    def on_resize(self) -> None:
        if self._note_width != self._width_for_notes:
            self._arrange()
            self.call_after_refresh(self.reveal_notes)

    def action_scroll_sideways(self, direction: int) -> None:
        self.scroll_relative(x=20 * direction, animate=False)

    def background_of(self, row: int, line: int) -> str:
        if isinstance(shown := self._rows[row], _Note):
            return shown.shade
        kind = self.reading.diff.lines[shown].kind
        return _MOVED if shown in self._moved else _SHADES.get(kind, "")

    def line_of(self, row: int, line: int) -> Content:
        if isinstance(index := self._rows[row], _Note):
            return Content(" " * _NUMBER_WIDTH) + index.content
        shown = self.reading.diff.lines[index]
        if shown.kind == "file":
            return self._heading(shown.file)
        if not shown.is_code:
            return styles.text(f"{'':8}{shown.text}", styles.MUTED)
        number = styles.text(f"{shown.number:>{_NUMBER_WIDTH - 1}} ", styles.MUTED)
        if index in self._moved:  # dim, since there is nothing new to read
            return number + styles.text(f"{shown.kind} {shown.text}", styles.MUTED)
        sign = styles.text(f"{shown.kind} ", _SIGNS.get(shown.kind, ""))
        return number + sign + self._highlighter.coloured(index)

    def _heading(self, file: DiffFile) -> Content:
        heading = styles.text(f"{one_line(file.path, 1000)} ", "bold") + counts(file)
        if why := self._folded.get(file.path):
            return styles.joined(heading, styles.text(f"{why}: z unfolds", styles.MUTED))
        return heading

    @property
    def _width_for_notes(self) -> int:
        return self.size.width - _NUMBER_WIDTH - 2  # the cursor's bar, and the scrollbar

    def _arrange(self) -> None:
        at = self._rows and self.index
        self._note_width = self._width_for_notes
        files = self.reading.files
        self._folded = {
            view.file.path: view.folded or "folded"
            for view in files
            if self._chosen.get(view.file.path, bool(view.folded))
        }
        before, after = self._labels_of_moves(), self._notes()
        self._rows = [row for view in files for row in self._rows_of(view, before, after)]
        if isinstance(at, int) and at in self._rows:
            self.cursor = self._rows.index(at)
        self.lay_out((1 for _ in self._rows), self._code_width + _NUMBER_WIDTH + 3)

    def _rows_of(
        self, view: FileView, before: dict[int, _Note], after: dict[int, list[_Note]]
    ) -> Iterator[int | _Note]:
        lines = () if view.file.path in self._folded else view.lines
        for index in (view.file.first_line, *lines):
            if index in before:
                yield before[index]
            yield index
            yield from after.get(index, ())

    def _labels_of_moves(self) -> dict[int, _Note]:
        lines, labels = self.reading.diff.lines, {}
        for move in self.reading.moves:
            ends = (move.removed, "to", move.added), (move.added, "from", move.removed)
            for here, way, there in ends:
                text = f"↕ {count(len(here), 'line')} moved {way} {_place(lines[there.start])}"
                labels[here.start] = _Note(here.start, styles.text(text, styles.BUSY), _MOVED)
        return labels

    def _notes(self) -> dict[int, list[_Note]]:
        """One whose line the diff lacks is under its file's heading, and names the line."""
        lines, width = self.reading.diff.lines, self._note_width
        found = defaultdict[int, list[_Note]](list)
        for finding in self.reading.findings:
            if (at := finding.index) is not None:
                drawn = notes.of_finding(finding.note, width, with_place=not lines[at].is_code)
                found[at] += (_Note(at, line, _NOTED) for line in drawn)
        for comment in self.reading.comments:
            if (at := comment.index) is not None:
                drawn = notes.of_comment(comment.note, width, with_place=not lines[at].is_code)
                found[at] += (_Note(at, line, _NOTED) for line in drawn)
        return found


def counts(file: DiffFile) -> Content:
    added = styles.text(f"+{file.added}", styles.GOOD) if file.added else None
    removed = styles.text(f"-{file.removed}", styles.BAD) if file.removed else None
    return styles.joined(added, removed, between=" ")


def _place(line: DiffLine) -> str:
    return f"{one_line(line.file.path, 1000)}:{line.number}"


def _code_width(diff: NumberedDiff) -> int:
    """How many cells the longest line of code takes on screen."""
    code = (line.text for line in diff.lines if line.is_code)
    widths = (
        len(text) if text.isascii() and text.isprintable() else styles.text(text).cell_length
        for text in code
    )
    return max(widths, default=0)
