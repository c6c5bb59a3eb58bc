"""Three views of a card's events: its conversation, its checks and its history."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from datetime import datetime
from typing import ClassVar, cast

from markdown_it import MarkdownIt
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import VerticalScroll
from textual.content import Content
from textual.widget import Widget
from textual.widgets import Collapsible, Markdown, Static

from board.events import (
    CardBlocked,
    CardFailed,
    CardHeld,
    CardLanded,
    CardReturned,
    CheckFinished,
    Compacted,
    ConversationStarted,
    Event,
    Feedback,
    ForkEnded,
    ModelReplied,
    PlanUpdated,
    ToolCalled,
    ToolResult,
    UserMessage,
)
from board.messages import ToolCall
from fleet.formatting import escape_controls
from fleet.reports import event_text
from fleet.tui import styles
from mcp_servers.text import cut

_ENTRY_CHARS = 12_000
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

    def compose(self) -> ComposeResult:
        yield self._footer

    def entries_for(self, event: Event) -> Iterator[Widget]:
        raise NotImplementedError

    async def extend(self, history: Sequence[Event]) -> None:
        unseen = [event for event in history if event.id > self._seen]
        if not unseen:
            return
        first, self._seen = not self._seen, unseen[-1].id
        entries = [entry for event in unseen for entry in self.entries_for(event)]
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


def _fold(title: Content, body: str, *, collapsed: bool = True) -> Collapsible:
    inside = Static(styles.text(cut(body, _ENTRY_CHARS).strip("\n")))
    # Textual does not parse markup in a title that is passed as Content.
    return Collapsible(
        inside,
        title=cast(str, title),
        collapsed=collapsed,
        collapsed_symbol="▸",
        expanded_symbol="▾",
    )


def _outcome(passed: bool, text: str) -> Content:
    return styles.mark("done" if passed else "failed") + styles.text(
        f" {text}", "" if passed else styles.BAD
    )


class Transcript(CardLog):
    def __init__(self) -> None:
        super().__init__()
        self._open_calls: defaultdict[tuple[int | None, str], list[ToolCall]] = defaultdict(list)
        self._check_failed = False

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

    def entries_for(self, event: Event) -> Iterator[Widget]:
        if isinstance(event, Compacted | ForkEnded):
            yield Static(
                styles.text(
                    f"{event_text.speaker(event)}{event_text.headline(event)}", styles.MUTED
                )
            )
        elif not event.aside:
            yield from self._turns(event)
        elif isinstance(event, ToolCalled):
            yield Static(
                styles.text(f"  {event_text.speaker(event)}{event_text.step(event)}", styles.MUTED)
            )

    def _turns(self, event: Event) -> Iterator[Widget]:
        match event:
            case ConversationStarted() if (event.fork or 1) > 1:
                pass  # every fork gets the same first message
            case ConversationStarted() | UserMessage():
                yield Static(styles.text(cut(event.text, _ENTRY_CHARS)), classes="to-agent")
            case Feedback() if event.person:
                yield Static(styles.text(cut(event.text, _ENTRY_CHARS)), classes="from-person")
            case ModelReplied():
                for call in event.calls:
                    self._open_calls[event.fork, call.id].append(call)
                yield from self._reply(event.reasoning, event.text)
            case CheckFinished():
                self._check_failed = not event.passed
            case PlanUpdated():
                yield Static(
                    styles.text(cut(event_text.plan_text(event), _ENTRY_CHARS), styles.MUTED)
                )
            case ToolResult() if self._open_calls[event.fork, event.call_id]:
                call = self._open_calls[event.fork, event.call_id].pop()
                failed = event.error or (call.name == "finish" and self._check_failed)
                body = f"{event_text.call_text(call)}\n\n{event.text}"
                yield _fold(
                    _outcome(not failed, event_text.speaker(event) + event_text.call_line(call)),
                    body,
                    collapsed=not failed,
                )
            case CardHeld() | CardBlocked() | CardFailed() | CardReturned() | CardLanded():
                status = event.status
                yield Static(
                    styles.mark(status)
                    + styles.text(f" {event_text.headline(event)}", styles.colour(status))
                )

    def _reply(self, reasoning: str, text: str) -> Iterator[Widget]:
        if reasoning.strip():
            yield _fold(styles.text("reasoning", styles.MUTED), reasoning)
        if text.strip():
            yield Markdown(
                escape_controls(cut(text, _ENTRY_CHARS)), parser_factory=_no_html, open_links=False
            )


class CheckLog(CardLog):
    EMPTY = "No check has run for this card."

    def entries_for(self, event: Event) -> Iterator[Widget]:
        if isinstance(event, CheckFinished):
            title = _outcome(
                event.passed, f"{event_text.check_line(event)} ({event.seconds:.1f} s)"
            )
            yield _fold(title, event.output or "It printed nothing.", collapsed=event.passed)


class History(CardLog):
    def entries_for(self, event: Event) -> Iterator[Widget]:
        if line := event_text.headline(event):
            time = f"{datetime.fromisoformat(event.time).astimezone():%b %d %H:%M:%S}  "
            yield Static(styles.text(time, styles.MUTED) + styles.text(line))


def _no_html() -> MarkdownIt:
    """With HTML on, `List<int>` in a model's prose would vanish."""
    return MarkdownIt("commonmark", {"html": False}).enable(["table", "strikethrough"])
