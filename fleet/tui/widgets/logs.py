"""Three views of a card's events: its conversation, its checks and its history."""

from collections.abc import Iterator, Sequence
from datetime import datetime
from typing import ClassVar, cast

from markdown_it import MarkdownIt
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import VerticalScroll
from textual.widget import Widget
from textual.widgets import Collapsible, Markdown, Static

from board.events import Event
from fleet.formatting import escape_controls
from fleet.tui import styles
from fleet.views import event_text
from fleet.views.stages import Tone
from fleet.views.transcript import EntryKind, EntryReader, LogEntry

_ENTRIES_AT_ONCE = 200


class CardLog(VerticalScroll):
    """A log that scrolls to its end as it grows, unless the user has scrolled up."""

    EMPTY = ""
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("down,j", "scroll_down", "Down", show=False),
        Binding("up,k", "scroll_up", "Up", show=False),
        Binding("end,G", "scroll_end", "Follow the end", show=False),
        Binding("z", "fold", "Unfold", tooltip="Unfold all, or fold all"),
    ]

    def __init__(self) -> None:
        super().__init__()
        self._footer = Static(styles.text(self.EMPTY, styles.MUTED), classes="foot")
        self._seen = 0
        self.reader = EntryReader()

    def compose(self) -> ComposeResult:
        yield self._footer

    def widgets_for(self, event: Event) -> Iterator[Widget]:
        raise NotImplementedError

    async def extend(self, history: Sequence[Event]) -> None:
        unseen = [event for event in history if event.id > self._seen]
        if not unseen:
            return
        first, self._seen = not self._seen, unseen[-1].id
        entries = [entry for event in unseen for entry in self.widgets_for(event)]
        if len(entries) > _ENTRIES_AT_ONCE:
            entries[:-_ENTRIES_AT_ONCE] = [
                Static(styles.text("`fleet log` shows the earlier entries.", styles.MUTED))
            ]
        if entries:
            following = first or self.is_vertical_scroll_end
            self._footer.update("")
            await self.mount_all(entries, before=self._footer)
            self.follow(following)

    def follow(self, wanted: bool) -> None:
        if wanted:
            self.scroll_end(animate=False)

    def action_fold(self) -> None:
        folds = self.query(Collapsible)
        unfold = any(fold.collapsed for fold in folds)
        for fold in folds:
            fold.collapsed = not unfold


def _fold(entry: LogEntry) -> Collapsible:
    """The entry as a fold, which starts open only for a failure."""
    mark = styles.toned(entry.mark, entry.tone)
    title = styles.toned(entry.title, Tone.PLAIN if entry.tone is Tone.GOOD else entry.tone)
    # Textual does not parse markup in a title that is passed as Content.
    return Collapsible(
        Static(styles.text(entry.text.strip("\n"))),
        title=cast(str, styles.joined(mark, title, between=" ")),
        collapsed=entry.tone is not Tone.BAD,
        collapsed_symbol="▸",
        expanded_symbol="▾",
    )


class ConversationLog(CardLog):
    def explain_if_empty(self, why: str) -> None:
        if len(self.children) == 1:
            self._footer.update(styles.text(why, styles.MUTED))

    def show_live_output(self, live_output: str, step: str) -> None:
        """Show the agent's current step, and what it or its command is writing now."""
        if len(self.children) > 1:
            following = self.is_vertical_scroll_end
            text = "\n".join(filter(None, [step, live_output[-1500:].strip()]))
            self._footer.update(styles.text(text, styles.MUTED))
            self.follow(following)

    def widgets_for(self, event: Event) -> Iterator[Widget]:
        for entry in self.reader.entries(event):
            match entry.kind:
                case EntryKind.PROMPT | EntryKind.PERSON:
                    yield Static(styles.text(entry.text), classes=entry.kind)
                case EntryKind.REPLY:
                    text = escape_controls(entry.text)
                    yield Markdown(text, parser_factory=_no_html, open_links=False)
                case EntryKind.PLAN:
                    yield Static(styles.text(entry.text, styles.MUTED))
                case EntryKind.THOUGHT | EntryKind.RESULT:
                    yield _fold(entry)
                case EntryKind.NOTE:
                    yield Static(styles.toned(f"{entry.mark:1} {entry.title}", entry.tone))


class CheckLog(CardLog):
    EMPTY = "No check has run for this card."

    def widgets_for(self, event: Event) -> Iterator[Widget]:
        return (_fold(each) for each in self.reader.entries(event) if each.kind is EntryKind.CHECK)


class History(CardLog):
    def widgets_for(self, event: Event) -> Iterator[Widget]:
        if line := event_text.headline(event):
            time = f"{datetime.fromisoformat(event.time).astimezone():%b %d %H:%M:%S}  "
            yield Static(styles.text(time, styles.MUTED) + styles.text(line))


def _no_html() -> MarkdownIt:
    """A Markdown parser that reads HTML as text, so that `List<int>` stays visible."""
    return MarkdownIt("commonmark", {"html": False}).enable(["table", "strikethrough"])
