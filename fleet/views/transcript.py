"""Turns events into the entries of a transcript."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from enum import StrEnum, auto

from board.events import (
    CardBlocked,
    CardFailed,
    CardHeld,
    CardLanded,
    CardMoved,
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
from fleet.views import event_text
from fleet.views.stages import Stage, Tone
from mcp_servers.text import cut

_ENTRY_CHARS = 12_000
_ENDINGS = (CardHeld, CardBlocked, CardFailed, CardReturned, CardLanded)


class EntryKind(StrEnum):
    PROMPT = auto()
    PERSON = auto()
    THOUGHT = auto()
    REPLY = auto()
    PLAN = auto()
    CALL = auto()
    RESULT = auto()
    CHECK = auto()
    # A line that belongs to the conversation: how an attempt ended, or a helper's step.
    NOTE = auto()
    # Any other line of the card's history.
    EVENT = auto()


@dataclass(frozen=True, slots=True)
class LogEntry:
    kind: EntryKind
    title: str
    text: str = ""
    tone: Tone = Tone.PLAIN
    mark: str = ""
    # The paths of the images that the agent was shown.
    images: tuple[str, ...] = ()


@dataclass
class EntryReader:
    """Reads events in their order, and remembers the calls that have no result yet.

    With `in_full`, nothing is cut, helpers' conversations are whole, and a call is an entry of its
    own. Otherwise a call is shown with its result.
    """

    in_full: bool = False
    _calls: dict[object, list[ToolCall]] = field(default_factory=dict)
    # Each card and fork whose latest check failed.
    _failing: set[tuple[str | None, int | None]] = field(default_factory=set)

    def entries(self, event: Event) -> Iterator[LogEntry]:
        who = event_text.speaker(event)
        if event.aside and not self.in_full and not isinstance(event, Compacted):
            if isinstance(event, ToolCalled):
                yield LogEntry(EntryKind.NOTE, f"{who}{event_text.step(event)}", tone=Tone.MUTED)
            return
        for entry in self._entries(event):
            text = entry.text if self.in_full else cut(entry.text, _ENTRY_CHARS)
            yield replace(entry, title=who + entry.title, text=text)

    def _entries(self, event: Event) -> Iterator[LogEntry]:
        match event:
            case ConversationStarted() if (event.fork or 1) > 1 and not event.aside:
                pass  # every fork gets the same first message
            case ConversationStarted() | UserMessage():
                yield LogEntry(EntryKind.PROMPT, "to the agent", event.text)
            case Feedback() if event.person:
                yield LogEntry(EntryKind.PERSON, "from a person", event.text, Tone.NEEDS_YOU)
            case ModelReplied():
                yield from self._reply(event)
            case PlanUpdated():
                yield LogEntry(EntryKind.PLAN, "agent's plan", event_text.plan_text(event))
            case ToolCalled() if self.in_full and not _is_routine(event):
                title = f"{event.tool}: {event.decision} ({event.rule})"
                yield LogEntry(EntryKind.EVENT, title, tone=Tone.NEEDS_YOU)
            case ToolResult():
                yield self._result(event)
            case CheckFinished():
                note = self._failing.discard if event.passed else self._failing.add
                note((event.card, event.fork))
                title = f"{event_text.check_line(event)} ({event.seconds:.1f} s)"
                output = event.output or "It printed nothing."
                yield _judged(LogEntry(EntryKind.CHECK, title, output), passed=event.passed)
            case _ if line := event_text.headline(event):
                yield _line(event, line)

    def _reply(self, event: ModelReplied) -> Iterator[LogEntry]:
        if event.reasoning.strip():
            yield LogEntry(EntryKind.THOUGHT, "reasoning", event.reasoning, Tone.MUTED)
        if event.text.strip():
            yield LogEntry(EntryKind.REPLY, "agent", event.text.strip())
        for call in event.calls:
            same = [each for each in event.calls if each.id == call.id]  # ids need not differ
            self._calls[event.card, event.fork, event.aside, call.id] = same
            if self.in_full:
                title, _, blocks = event_text.call_text(call).partition("\n")
                yield LogEntry(EntryKind.CALL, title, blocks, Tone.BUSY, "→")

    def _result(self, event: ToolResult) -> LogEntry:
        title, text = event.tool, event.text
        if waiting := self._calls.get((event.card, event.fork, event.aside, event.call_id)):
            call = waiting.pop(0)
            title = event_text.call_line(call)
            text = text if self.in_full else f"{event_text.call_text(call)}\n\n{text}"
        if self.in_full and event.commit:
            title += f", committed as {event.commit[:8]}"
        is_refused = event.tool == "finish" and (event.card, event.fork) in self._failing
        images = tuple(image.path for image in event.images)
        entry = LogEntry(EntryKind.RESULT, title, text, images=images)
        return _judged(entry, passed=not (event.error or is_refused))


def _line(event: Event, line: str) -> LogEntry:
    if isinstance(event, CardMoved):
        kind = EntryKind.NOTE if isinstance(event, _ENDINGS) else EntryKind.EVENT
        stage = Stage.of(event.status)
        return LogEntry(kind, line, tone=stage.tone, mark=stage.mark)
    if isinstance(event, Compacted | ForkEnded):
        return LogEntry(EntryKind.NOTE, line, tone=Tone.MUTED)
    return LogEntry(EntryKind.EVENT, line)


def _judged(entry: LogEntry, *, passed: bool) -> LogEntry:
    stage = Stage.LANDED if passed else Stage.FAILED
    return replace(entry, tone=stage.tone, mark=stage.mark)


def _is_routine(event: ToolCalled) -> bool:
    return event.decision == "allow" and event.rule.startswith(("mode", "always"))
