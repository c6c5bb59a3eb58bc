"""`fleet log`."""

from collections.abc import Iterator
from datetime import datetime

from board.events import Event, EventType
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
    data = event.data
    match event.type:
        case EventType.CONVERSATION_STARTED | EventType.USER_MESSAGE:
            yield ("to the agent", "cyan"), data["text"]
        case EventType.REPLY:
            calls = (f"→ {event_text.call_text(call)}" for call in data["calls"])
            if said := "\n".join(filter(None, [data["text"].strip(), *calls])):
                yield ("agent", "magenta"), said
        case EventType.PLAN_UPDATED:
            yield ("agent's plan", "magenta"), event_text.plan_text(event)
        case EventType.TOOL_RESULT:
            commit = f", committed as {data['commit'][:8]}" if data.get("commit") else ""
            failed = data["error"]
            yield (
                (
                    f"{data['tool']} {'failed' if failed else 'result'}{commit}",
                    "red" if failed else "cyan",
                ),
                data["text"],
            )
        case EventType.TOOL_CALLED if data["decision"] != "allow" or not data["rule"].startswith(
            ("mode", "always")
        ):
            yield (f"{data['tool']}: {data['decision']} ({data['rule']})", "yellow"), ""
        case EventType.FEEDBACK if data["person"]:
            yield ("from a person", "yellow"), data["text"]
        case EventType.CHECK_FINISHED:
            yield (event_text.check_line(event), "green" if data["passed"] else "red"), ""
        case _ if line := event_text.headline(event):
            yield (line, "bold"), ""
