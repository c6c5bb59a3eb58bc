"""`fleet log`."""

from collections.abc import Iterator
from datetime import datetime

from board.events import (
    CheckFinished,
    ConversationStarted,
    Event,
    Feedback,
    ModelReplied,
    PlanUpdated,
    ToolCalled,
    ToolResult,
    UserMessage,
)
from fleet.api import Fleet
from fleet.cli.options import AsJson, CardId
from fleet.cli.output import Span, indented, say, say_json
from fleet.reports import event_text


async def log(card_id: CardId, as_json: AsJson = False) -> None:
    """Show a card's history and conversation."""
    async with Fleet.open() as fleet:
        history = [event async for event in fleet.events(card_id)]
    for event in history:
        if as_json:
            say_json(event.as_json())
            continue
        for heading, text in _entries(event):
            time = f"{datetime.fromisoformat(event.time).astimezone():%H:%M:%S} "
            say((time + event_text.speaker(event), "dim"), heading)
            if text.strip():
                say(indented(text.rstrip(), 13 if event.aside else 9))


def _entries(event: Event) -> Iterator[tuple[Span, str]]:
    match event:
        case ConversationStarted() | UserMessage():
            yield ("to the agent", "cyan"), event.text
        case ModelReplied():
            calls = (f"→ {event_text.call_text(call)}" for call in event.calls)
            if reply := "\n".join(filter(None, [event.text.strip(), *calls])):
                yield ("agent", "magenta"), reply
        case PlanUpdated():
            yield ("agent's plan", "magenta"), event_text.plan_text(event)
        case ToolResult():
            commit = f", committed as {event.commit[:8]}" if event.commit else ""
            failed = event.error
            yield (
                (
                    f"{event.tool} {'failed' if failed else 'result'}{commit}",
                    "red" if failed else "cyan",
                ),
                event.text,
            )
        case ToolCalled() if event.decision != "allow" or not event.rule.startswith(
            ("mode", "always")
        ):
            yield (f"{event.tool}: {event.decision} ({event.rule})", "yellow"), ""
        case Feedback() if event.person:
            yield ("from a person", "yellow"), event.text
        case CheckFinished():
            yield (event_text.check_line(event), "green" if event.passed else "red"), ""
        case _ if line := event_text.headline(event):
            yield (line, "bold"), ""
