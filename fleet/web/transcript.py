"""A card's events, as entries of its conversation, its checks and its history."""

from collections.abc import Iterator
from dataclasses import dataclass, field

from board.events import (
    CardMoved,
    CheckFinished,
    ConversationStarted,
    Event,
    Feedback,
    ModelReplied,
    PlanUpdated,
    ToolResult,
    UserMessage,
)
from board.messages import ToolCall
from fleet.reports import event_text
from fleet.web.state import Json
from mcp_servers.text import cut

_ENTRY_CHARS = 12_000


@dataclass
class Transcript:
    _calls: dict[tuple[int | None, str], ToolCall] = field(default_factory=dict)

    def entries(self, event: Event) -> Iterator[Json]:
        for entry in () if event.aside else self._entries(event):
            yield {**entry, "text": cut(entry.get("text", ""), _ENTRY_CHARS), "time": event.time}

    def _entries(self, event: Event) -> Iterator[Json]:
        who = event_text.speaker(event)
        match event:
            case ConversationStarted() | UserMessage():
                yield {"kind": "prompt", "title": f"{who}To the agent", "text": event.text}
            case Feedback() if event.person:
                yield {"kind": "person", "text": event.text}
            case ModelReplied():
                self._calls |= {(event.fork, call.id): call for call in event.calls}
                if event.reasoning.strip():
                    yield {"kind": "thought", "title": f"{who}Reasoning", "text": event.reasoning}
                if event.text.strip():
                    yield {"kind": "reply", "text": who + event.text.strip()}
            case PlanUpdated():
                yield {"kind": "reply", "text": event_text.plan_text(event)}
            case ToolResult() if call := self._calls.pop((event.fork, event.call_id), None):
                yield {
                    "kind": "call",
                    "title": who + event_text.call_line(call),
                    "text": f"{event_text.call_text(call)}\n\n{event.text}",
                    "failed": event.error,
                    "images": [image.path for image in event.images],
                }
            case CheckFinished():
                title = f"{who}{event_text.check_line(event)} ({event.seconds:.1f} s)"
                text = event.output or "It printed nothing."
                yield {"kind": "check", "title": title, "text": text, "failed": not event.passed}
            case _ if line := event_text.headline(event):
                status = event.status if isinstance(event, CardMoved) else ""
                yield {"kind": "event", "title": who + line, "status": status}
