"""Runs `notify.command` on the chosen events, one at a time, without holding up the run."""

import asyncio
import json
import os
import signal
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager, suppress
from pathlib import Path

from board.cards import Card
from board.concurrency import in_background, uninterruptible, with_timeout
from board.errors import FleetError
from board.events import Event, RunAborted, RunCompleted
from board.store import Store
from fleet.config.schema import Notify
from fleet.formatting import one_line
from fleet.views.event_text import headline

SECONDS = 30


@asynccontextmanager
async def notifying(
    settings: Notify, store: Store, folder: Path, complain: Callable[[str], None]
) -> AsyncIterator[Callable[[Event], None]]:
    """When the block ends, pending events are still sent, for up to `SECONDS`."""
    pending: asyncio.Queue[Event] = asyncio.Queue()

    def notify(event: Event) -> None:
        if settings.command and event.type in settings.on:
            pending.put_nowait(event)

    async def send_all() -> None:
        while True:
            event = await pending.get()
            try:
                message = _message(event, await store.find(event.card) if event.card else None)
                if problem := await _send(str(settings.command), folder, message):
                    complain(f"notify.command {problem}")
            except (OSError, FleetError) as error:
                complain(f"notify.command could not be run: {error}")
            pending.task_done()

    async with in_background(send_all()):
        try:
            yield notify
        finally:
            await uninterruptible(with_timeout(SECONDS, pending.join()))


def _message(event: Event, card: Card | None) -> bytes:
    said = headline(event) or event.type.replace("_", " ")
    match event:
        case RunCompleted(landed=landed, failed=failed, left=left):
            spent = f", at its {event.stopped_by}" if event.stopped_by else ""
            counts = f"{len(landed)} landed, {len(failed)} failed, {len(left)} left"
            said = f"The run has ended{spent}: {counts}"
        case RunAborted():
            said = f"The run has ended: {one_line(event.error or 'it was interrupted')}"
    more = {"title": card.spec.title, "text": f"{card.id}: {said}"} if card else {"text": said}
    return json.dumps(event.as_json() | more).encode() + b"\n"


async def _send(command: str, folder: Path, message: bytes) -> str | None:
    pipe = asyncio.subprocess.PIPE
    process = await asyncio.create_subprocess_shell(
        command,
        stdin=pipe,
        stdout=pipe,
        stderr=asyncio.subprocess.STDOUT,
        cwd=folder,
        start_new_session=True,
    )
    try:
        said, _ = await asyncio.wait_for(process.communicate(message), SECONDS)
    except TimeoutError:
        return f"was stopped after {SECONDS} s."
    finally:
        if process.returncode is None or not (process.stdout and process.stdout.at_eof()):
            with suppress(OSError):
                os.killpg(process.pid, signal.SIGKILL)
            await uninterruptible(process.wait())
    code = process.returncode
    return f"exited with {code}: {one_line(said.decode(errors='replace'))}" if code else None
