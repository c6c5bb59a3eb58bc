"""What was asked of a card, and what is known of its work. It stands beside the diff."""

from collections.abc import Iterator, Sequence
from typing import ClassVar

from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import VerticalScroll
from textual.content import Content

from board.events import Event
from board.groups import group_of
from fleet.formatting import count, one_line
from fleet.tui import notes, styles
from fleet.tui.base_app import BaseApp
from fleet.tui.widgets.cached_static import CachedStatic
from fleet.views import CardView
from fleet.views.reading import Reading
from fleet.views.reading.grading import GRADES, criteria_of
from fleet.views.stages import Tone

_TEXT_CHARS = 10_000
_MARKS = {Tone.GOOD: "✓", Tone.BAD: "✗", Tone.NEEDS_YOU: "?"}


class Request(VerticalScroll):
    app: BaseApp
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("j", "scroll_down", "Down", show=False),
        Binding("k", "scroll_up", "Up", show=False),
    ]

    def __init__(self) -> None:
        super().__init__()
        self._text = CachedStatic()
        self._shown: tuple[CardView, Sequence[Event], Reading] | None = None

    def compose(self) -> ComposeResult:
        self.border_title = "Request"
        yield self._text

    def show(self, view: CardView, history: Sequence[Event], reading: Reading) -> None:
        self._shown, spec = (view, history, reading), view.card.spec
        sections = {
            "": [_prose(spec.body or spec.title, view)],
            "Criteria": [*self._criteria(view, history)],
            f"Group {spec.group}": [*self._group(view)],
            view.verdict.capitalize() or "Findings": [*self._evidence(view, reading)],
            "Comments on other files": [*self._stray_comments(reading)],
            "Its agent": [*_agents_words(view)],
        }
        parts = (
            styles.joined(styles.text(title, "bold"), *lines, between="\n")
            for title, lines in sections.items()
            if lines
        )
        self._text.show(styles.joined(*parts, between="\n\n"), resize=True)

    def on_resize(self) -> None:
        if self._shown:
            self.show(*self._shown)

    @property
    def _width(self) -> int:
        return self.size.width - 1  # the scrollbar

    def _criteria(self, view: CardView, history: Sequence[Event]) -> Iterator[Content]:
        for each in criteria_of(view.card, history):
            text = f"{each.text} ({each.standing})" if each.standing else each.text
            mark = _MARKS.get(each.tone, "○")
            yield from notes.bulleted(mark, text, self._width, styles.COLOURS[each.tone])

    def _evidence(self, view: CardView, reading: Reading) -> Iterator[Content]:
        """A finding that is on the diff is only named here."""
        if view.card.grade:
            yield styles.toned(*GRADES[view.card.grade])
        for placed in reading.findings:
            finding = placed.note
            if placed.index is None:
                yield from notes.of_finding(finding, self._width, with_place=True)
            else:
                mark, style = notes.mark_of(finding)
                yield from notes.bulleted(mark, one_line(finding.heading, 120), self._width, style)

    def _group(self, view: CardView) -> Iterator[Content]:
        if not (group := self.app.state.groups.get(group_of(view.card) or "")):
            return
        if view.is_pilot:
            yield styles.text("This is its pilot. The others are compared with it.")
        for oddity in view.oddities or ():
            yield from notes.bulleted("≠", oddity, self._width, styles.NEEDS_YOU)
        if view.is_alike:
            yield styles.text("Its diff is like the pilot's.", styles.GOOD)
        if group.alike and not group.unapproved_pilots:
            yield styles.text(f"Y approves the {count(len(group.alike), 'card')} like the pilot.")
        yield styles.text(group.in_brief, styles.MUTED)

    def _stray_comments(self, reading: Reading) -> Iterator[Content]:
        for placed in reading.comments:
            if placed.index is None:
                yield from notes.of_comment(placed.note, self._width, with_place=True)


def _agents_words(view: CardView) -> Iterator[Content]:
    summary, evidence = view.card.branch.summary, view.card.branch.evidence
    if evidence and evidence.reason and evidence.reason not in summary:
        yield styles.text(evidence.reason)
    if summary:
        yield _prose(summary, view)


def _prose(text: str, view: CardView) -> Content:
    rest = f"… more: fleet show {view.id}" if text[_TEXT_CHARS:] else ""
    return styles.text(text[:_TEXT_CHARS].strip()) + styles.text(rest, styles.MUTED)
