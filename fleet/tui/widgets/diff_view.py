"""A card's diff, with its request and its files beside it, and the keys of a review."""

import asyncio
from collections.abc import Sequence
from dataclasses import replace
from typing import ClassVar

from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Horizontal, Vertical
from textual.content import Content

from board.actions import Action
from board.cards import Card
from board.events import Event
from fleet.api import review, work
from fleet.api.review import Comment
from fleet.formatting import count, one_line
from fleet.git.numbered_diff import DiffFile
from fleet.tui import notes, styles
from fleet.tui.base_app import BaseApp
from fleet.tui.dialogs import Prompt
from fleet.tui.widgets.diff_lines import DiffLines, counts
from fleet.tui.widgets.request import Request
from fleet.tui.widgets.rows import Rows
from fleet.views import CardView
from fleet.views.actions import FOR_ANY_CARD
from fleet.views.reading import Reading
from fleet.views.reading.grading import is_about_a_criterion


class FileList(Rows):
    def __init__(self) -> None:
        super().__init__()
        self.files: Sequence[DiffFile] = ()
        # The mark of each file's gravest finding.
        self._marks: dict[str | None, Content] = {}

    def show(self, reading: Reading) -> None:
        self.files = [view.file for view in reading.files]
        findings = (placed.note for placed in reversed(reading.findings))
        self._marks = {each.path: styles.text(*notes.mark_of(each)) for each in findings}
        self.styles.height = max(len(self.files), 1) + 2  # with its border
        self.lay_out(1 for _ in self.files)

    def line_of(self, row: int, line: int) -> Content:
        file = self.files[row]
        end = styles.joined(self._marks.get(file.path), counts(file), between=" ")
        path = styles.text(one_line(file.path, 1000))
        width = max(self.text_width - end.cell_length - 1, 2)
        if path.cell_length > width:  # keep the end, which has the file's name
            path = Content("…") + path[-(width - 1) :]
        return path.truncate(width, pad=True) + " " + end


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
        Binding("f", "finding", "Next finding", show=False),
        Binding("z", "fold", "Fold or unfold the file", show=False),
        Binding("o", "toggle_side", "Hide or show the request", show=False),
    ]

    def __init__(self) -> None:
        super().__init__()
        self._request, self._files, self.lines = Request(), FileList(), DiffLines()
        self._view: CardView | None = None
        self._history: Sequence[Event] = ()
        # The card whose diff is on the screen, as it was when that was read.
        self.shown: Card | None = None
        self._since_review = False
        self._loading = asyncio.Lock()

    def compose(self) -> ComposeResult:
        self._files.border_title, self.lines.border_title = "Files", "Loading…"
        self._request.border_subtitle = "o hides"
        yield Vertical(self._request, self._files, id="side")
        yield self.lines

    async def load(self, view: CardView, history: Sequence[Event]) -> None:
        async with self._loading:
            self._view, self._history, card, fleet = view, history, view.card, self.app.fleet
            found = await work.work_of(fleet, (await fleet.card(card.id)).card)
            previous = self.lines.reading.diff
            diff = await work.numbered_diff(
                fleet, card, found, since_review=self._since_review, previous=previous
            )
            reading = await review.reading_of(fleet, card, diff)
            # The request's pane has those of criteria, which are about no one file.
            findings = [each for each in reading.findings if not is_about_a_criterion(each.note)]
            await self.lines.show(reading := replace(reading, findings=findings))
            self._files.show(reading)
            self.show_request(view)
            self.shown, self.app.shown[card.serial] = card, found
        scope = "since the last review" if self._since_review else "so far"
        self.lines.border_title = f"Changes {scope}" if diff.lines else f"No changes {scope}"
        self.lines.border_subtitle = self._hint(view)

    def show_request(self, view: CardView) -> None:
        self._request.show(view, self._history, self.lines.reading)

    def _hint(self, view: CardView) -> str:
        if (comments := self.lines.reading.comments) and (action := view.comment_action):
            first = "answer its question, then " if Action.ANSWER in view.actions else ""
            unsent = count(len(comments), "comment")
            return f"{unsent} to send: {first}press {FOR_ANY_CARD[action].key}"
        return "f goes to the next finding" if self._noted_lines else ""

    @property
    def _noted_lines(self) -> list[int]:
        """Those that have a finding, the gravest first."""
        indexes = (each.index for each in self.lines.reading.findings)
        return list(dict.fromkeys(each for each in indexes if each is not None))

    def on_rows_moved(self) -> None:
        if not self.lines.count or self.lines.file is (chosen := self._chosen_file):
            return
        if self._files.has_focus:
            self.lines.go_to_line(chosen.first_line)
        else:
            self._files.go_to(self._files.files.index(self.lines.file))

    @property
    def _chosen_file(self) -> DiffFile:
        return self._files.files[self._files.cursor]

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        match action:
            case "comment":
                return bool(self._view and self._view.comment_action)
            case "toggle_since":
                return bool(self._view and self._view.card.reviewed.last)
            case "finding":
                return bool(self._noted_lines)
        return action == "toggle_side" or bool(self.lines.count)

    def action_file(self, by: int) -> None:
        self._files.go_to(self._files.cursor + by)
        self.lines.go_to_line(self._chosen_file.first_line)

    def action_finding(self) -> None:
        noted, here = self._noted_lines, self.lines.index
        self.screen.set_focus(self.lines)
        self.lines.go_to_line(noted[(noted.index(here) + 1) % len(noted) if here in noted else 0])

    def action_fold(self) -> None:
        self.lines.toggle_fold()

    def action_toggle_side(self) -> None:
        self.screen.set_focus(self.lines)
        self.toggle_class("-diff-only")

    def action_toggle_since(self) -> None:
        if self._view:
            self._since_review = not self._since_review
            self.app.perform(self.load(self._view, self._history))

    def action_comment(self) -> None:
        if not ((view := self._view) and (comment := self._comment_here())):
            self.app.tell("Move to a line of code first.")
            return

        async def keep(text: str) -> None:
            await review.save_comment(self.app.fleet, view.card, replace(comment, text=text))
            await self.load(view, self._history)
            self.lines.reveal_notes()

        about = f"{comment.code.strip()}\n(An empty comment is removed.)"
        title = f"Comment on {comment.path}:{comment.line}"
        self.app.push_screen(Prompt(title, about, keep, value=comment.text))

    def _comment_here(self) -> Comment | None:
        """The one at the cursor, or on a line of code a new one."""
        if not self.lines.count:
            return None
        reading, index = self.lines.reading, self.lines.index
        new = Comment.on(reading.diff, index) if reading.diff.lines[index].is_code else None
        return next((each.note for each in reading.comments if each.index == index), new)
