"""`fleet log`."""

import asyncio
import os
import select
import sys
from contextlib import aclosing
from datetime import datetime
from typing import Annotated

import typer

from board.concurrency import task_group
from board.events import Event
from fleet.api import Fleet
from fleet.cli.options import AsJson, id_argument
from fleet.cli.output import COLOURS, indented, say, say_json
from fleet.exit_codes import Exit
from fleet.views.transcript import EntryKind, EntryReader, LogEntry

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
    reader = EntryReader(in_full=True)
    async with Fleet.open() as fleet, aclosing(fleet.events(card_id, follow=follow)) as events:
        async for event in events:
            if as_json:
                say_json(event.as_json())
                continue
            for entry in reader.entries(event):
                _show(entry, event, name_card=card_id is None)


async def _until_output_is_closed() -> None:
    """Wait until the reader closes the pipe. On a quiet board, no failing write would tell."""
    # A copy, since `write` points the stream elsewhere once a write has failed.
    with os.fdopen(os.dup(sys.stdout.fileno()), "wb") as output:
        poll = select.poll()
        poll.register(output, select.POLLOUT)
        while not any(state & (select.POLLERR | select.POLLHUP) for _, state in poll.poll(0)):
            await asyncio.sleep(_PIPE_POLL_SECONDS)


def _show(entry: LogEntry, event: Event, *, name_card: bool) -> None:
    if entry.kind is EntryKind.THOUGHT:  # long, and a log cannot fold it
        return
    time = f"{datetime.fromisoformat(event.time).astimezone():%H:%M:%S} "
    card = f"{event.card} · " if name_card and event.card else ""
    heading = f"{entry.mark} {entry.title}".lstrip()
    say((time + card, "dim"), (heading, COLOURS.get(entry.tone, "bold")))
    # A failed check's output follows, in what the agent is told.
    if entry.text.strip() and entry.kind is not EntryKind.CHECK:
        say(indented(entry.text.rstrip(), 13 if event.aside else 9))
