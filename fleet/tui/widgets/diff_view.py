"""A card's diff with its file list, and comments on its lines."""

import asyncio
from collections.abc import Sequence
from textwrap import wrap
from typing import ClassVar

from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Horizontal
from textual.content import Content

from board.actions import Action
from board.cards import Card
from fleet.api import review, work
from fleet.api.review import Comment
from fleet.formatting import count, one_line
from fleet.git.numbered_diff import DiffFile, DiffLine, NumberedDiff
from fleet.tui import styles
from fleet.tui.base_app import BaseApp
from fleet.tui.dialogs import Prompt
from fleet.tui.syntax import Highlighter
from fleet.tui.widgets.rows import Rows
from fleet.views import CardView
from fleet.views.actions import FOR_ANY_CARD

_SHADES = {"+": "$success 12%", "-": "$error 12%", "file": "$foreground 10%"}
_SIGNS = {"+": styles.GOOD, "-": styles.BAD}
_COMMENT_WIDTH = 48  # what is left for it on a screen of 80 columns
_GUTTER = 9


class FileList(Rows):
    files: Sequence[DiffFile] = ()

    def line_of(self, row: int, line: int) -> Content:
        file = self.files[row]
        counts, path = _counts(file), styles.text(one_line(file.path, 1000))
        width = max(self.text_width - counts.cell_length - 1, 2)
        if path.cell_length > width:  # keep the end, which has the file's name
            path = Content("…") + path[-(width - 1) :]
        return path.truncate(width, pad=True) + " " + counts


class DiffLines(Rows):
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("left,h", "scroll_sideways(-1)", "Scroll left", show=False),
        Binding("right,l", "scroll_sideways(1)", "Scroll right", show=False),
    ]

    def __init__(self) -> None:
        super().__init__()
        self.diff = NumberedDiff()
        self._highlighter = Highlighter(())
        self._code_width = 0
        # The lines of each row's comment.
        self._comments: dict[int, list[str]] = {}

    async def show(self, diff: NumberedDiff, comments: Sequence[Comment]) -> None:
        if diff is not self.diff:
            self._code_width = await asyncio.to_thread(_code_width, diff)
            self.diff, self._highlighter = diff, Highlighter(diff.lines)
        by_place = {each.place: each for each in comments}
        places = (_place(line) for line in diff.lines) if comments else ()
        self._comments = {
            row: _wrapped(by_place[place].text)
            for row, place in enumerate(places)
            if place in by_place
        }
        self.lay_out(
            (1 + len(self._comments.get(row, ())) for row in range(len(diff.lines))),
            self._code_width + _GUTTER,
        )

    def action_scroll_sideways(self, direction: int) -> None:
        self.scroll_relative(x=20 * direction, animate=False)

    def background_of(self, row: int, line: int) -> str:
        return "$warning 20%" if line else _SHADES.get(self.diff.lines[row].kind, "")

    def line_of(self, row: int, line: int) -> Content:
        shown = self.diff.lines[row]
        if line:
            return styles.text(
                f"{'':5} » {self._comments[row][line - 1]}", f"bold {styles.NEEDS_YOU}"
            )
        if shown.kind == "file":
            return styles.text(f"{one_line(shown.file.path, 1000)} ", "bold") + _counts(shown.file)
        if not shown.is_code:
            return styles.text(f"{'':8}{shown.text}", styles.MUTED)
        sign = styles.text(f"{shown.kind} ", _SIGNS.get(shown.kind, ""))
        return (
            styles.text(f"{shown.number:>5} ", styles.MUTED)
            + sign
            + self._highlighter.coloured(row)
        )


class DiffView(Horizontal):
    app: BaseApp
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("c", "comment", "Comment", tooltip="Comment on this line"),
        Binding(
            "v",
            "toggle_since",
            "Since review",
            tooltip="Show only what changed since the last review, or all",
        ),
        Binding("right_square_bracket", "file(1)", "Next file", show=False),
        Binding("left_square_bracket", "file(-1)", "Previous file", show=False),
    ]

    def __init__(self) -> None:
        super().__init__()
        self._files, self.lines = FileList(), DiffLines()
        self._view: CardView | None = None
        # The card whose diff is on the screen, as it was when that was read.
        self.shown: Card | None = None
        self._comments: list[Comment] = []
        self._since_review = False
        self._loading = asyncio.Lock()

    def compose(self) -> ComposeResult:
        self._files.border_title, self.lines.border_title = "Files", "Loading…"
        yield self._files
        yield self.lines

    async def load(self, view: CardView) -> None:
        async with self._loading:
            self._view, card, fleet = view, view.card, self.app.fleet
            self._comments = await review.comments_on(fleet, card)
            found = await work.work_of(fleet, await fleet.store.card(card.id))
            diff = await work.numbered_diff(
                fleet, card, found, since_review=self._since_review, previous=self.lines.diff
            )
            await self.lines.show(diff, self._comments)
            self._files.files = diff.files
            self._files.lay_out(1 for _ in diff.files)
            self.shown, self.app.shown[card.serial] = card, found
        scope = "since the last review" if self._since_review else "so far"
        self.lines.border_title = f"Changes {scope}" if diff.lines else f"No changes {scope}"
        self.lines.border_subtitle = ""
        if self._comments and (action := view.comment_action):
            unsent = count(len(self._comments), "comment")
            first = "answer its question, then " if Action.ANSWER in view.actions else ""
            self.lines.border_subtitle = (
                f"{unsent} to send: {first}press {FOR_ANY_CARD[action].key}"
            )

    def on_rows_moved(self) -> None:
        if not (diff := self.lines.diff).lines:
            return
        file, chosen = diff.lines[self.lines.cursor].file, diff.files[self._files.cursor]
        if file is chosen:
            return
        if self._files.has_focus:
            self.lines.go_to(chosen.first_line, top=True)
        else:
            self._files.go_to(diff.files.index(file))

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        if action == "comment":
            return bool(self._view and self._view.comment_action)
        return action != "toggle_since" or bool(self._view and self._view.card.reviewed.last)

    def action_file(self, by: int) -> None:
        if files := self.lines.diff.files:
            self._files.go_to(self._files.cursor + by)
            self.lines.go_to(files[self._files.cursor].first_line, top=True)

    def action_toggle_since(self) -> None:
        if self._view:
            self._since_review = not self._since_review
            self.app.perform(self.load(self._view))

    def action_comment(self) -> None:
        view, lines = self._view, self.lines.diff.lines
        if not (view and lines and (line := lines[self.lines.cursor]).is_code):
            self.app.tell("Move to a line of code first.")
            return
        same = [c for c in self._comments if c.place == _place(line)]

        async def keep(text: str) -> None:
            await review.save_comment(self.app.fleet, view.card, Comment(*_place(line), text))
            await self.load(view)

        about = f"{line.text.strip()}\n(An empty comment is removed.)"
        title = f"Comment on {line.file.path}:{line.number}"
        self.app.push_screen(Prompt(title, about, keep, value=same[0].text if same else ""))


def _code_width(diff: NumberedDiff) -> int:
    """How many cells the longest line of code takes on screen."""
    code = (line.text for line in diff.lines if line.is_code)
    widths = (
        len(text) if text.isascii() and text.isprintable() else styles.text(text).cell_length
        for text in code
    )
    return max(widths, default=0)


def _place(line: DiffLine) -> tuple[str, int, bool, str]:
    return line.file.path, line.number, line.kind == "-", line.text


def _counts(file: DiffFile) -> Content:
    added = styles.text(f"+{file.added}", styles.GOOD) if file.added else None
    removed = styles.text(f"-{file.removed}", styles.BAD) if file.removed else None
    return styles.joined(added, removed, between=" ")


def _wrapped(comment: str) -> list[str]:
    return [part for line in comment.split("\n") for part in wrap(line, _COMMENT_WIDTH) or [""]]
