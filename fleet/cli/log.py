"""`fleet log`."""

import asyncio
import os
import select
import sys
from collections.abc import Iterator
from contextlib import aclosing
from datetime import datetime
from typing import Annotated

import typer

from board.concurrency import task_group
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
from fleet.cli.options import AsJson, id_argument
from fleet.cli.output import Span, indented, say, say_json
from fleet.exit_codes import Exit
from fleet.reports import event_text

_PIPE_POLL_SECONDS = 0.2


async def log(
    card_id: Annotated[str | None, id_argument("[ID]")] = None,
    follow: Annotated[
        bool, typer.Option("--follow", "-f", help="Go on to show events as they happen.")
    ] = False,
    as_json: AsJson = False,
) -> Exit:
    """Show the history and conversation of a card, or of the whole board."""
    if not follow:
        await _show_all(card_id, follow=False, as_json=as_json)
        return Exit.DONE
    try:
        async with task_group() as group:
            showing = group.create_task(_show_all(card_id, follow=True, as_json=as_json))
            reader_gone = group.create_task(_until_output_is_closed())
            showing.add_done_callback(lambda _: reader_gone.cancel())
            reader_gone.add_done_callback(lambda _: showing.cancel())
    except asyncio.CancelledError:  # Ctrl-C is the usual way to end it, and needs no message
        return Exit.INTERRUPTED
    return Exit.DONE


async def _show_all(card_id: str | None, *, follow: bool, as_json: bool) -> None:
    async with Fleet.open() as fleet, aclosing(fleet.events(card_id, follow=follow)) as events:
        async for event in events:
            if as_json:
                say_json(event.as_json())
            else:
                _show(event, name_card=card_id is None)


async def _until_output_is_closed() -> None:
    """A quiet board causes no write that could fail, so the pipe itself is watched."""
    # A copy, since `write` points the stream elsewhere once a write has failed.
    with os.fdopen(os.dup(sys.stdout.fileno()), "wb") as output:
        poll = select.poll()
        poll.register(output, select.POLLOUT)
        while not any(state & (select.POLLERR | select.POLLHUP) for _, state in poll.poll(0)):
            await asyncio.sleep(_PIPE_POLL_SECONDS)


def _show(event: Event, *, name_card: bool) -> None:
    time = f"{datetime.fromisoformat(event.time).astimezone():%H:%M:%S} "
    card = f"{event.card} · " if name_card and event.card else ""
    for heading, text in _entries(event):
        say((time + card + event_text.speaker(event), "dim"), heading)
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
