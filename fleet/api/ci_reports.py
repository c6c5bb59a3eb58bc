"""The files that a run leaves for CI. They are written however it ends."""

import os
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager
from pathlib import Path

from board.cards import State
from board.concurrency import uninterruptible
from board.errors import InvalidInput
from board.events import EventType
from fleet.api.open_board import OpenBoard
from fleet.api.running import views_of
from fleet.reports.junit import as_junit
from fleet.reports.summary import as_summary


@asynccontextmanager
async def writing_reports(
    fleet: OpenBoard, ids: Sequence[str], *, junit: Path | None, summary: Path | None
) -> AsyncIterator[None]:
    for path in filter(None, (junit, summary)):
        _check_writable(path)
    # An id that is unknown ends the run, and the reports then say so.
    ids = [card.id for each in ids if (card := await fleet.store.find(each))]
    since, problem = await fleet.store.last_event_id(), None

    async def write() -> None:
        cards, outputs = list((await views_of(fleet.store, ids)).values()), {}
        for card in (view.card for view in cards if view.card.state is State.FAILED):
            check = await fleet.store.latest(EventType.CHECK_FINISHED, card.id)
            outputs[card.id] = check.data["output"] if check and not check.data["passed"] else ""
        ended = await fleet.store.latest(EventType.RUN_FINISHED)
        data = ended.data if ended and ended.id > since else {}
        spent = data.get("stopped_by") and f"It stopped at its budget ({data['stopped_by']})."
        error = data.get("error") or problem or spent
        for path, render in ((junit, as_junit), (summary, as_summary)):
            if path:
                path.write_text(render(cards, outputs, error), "utf-8")

    try:
        yield
    except BaseException as error:
        problem = str(error) or "It was interrupted."
        raise
    finally:
        if junit or summary:
            await uninterruptible(write())


def _check_writable(path: Path) -> None:
    """Now, and not after hours of work."""
    path.parent.mkdir(parents=True, exist_ok=True)
    if path.is_dir() or not os.access(path if path.exists() else path.parent, os.W_OK):
        raise InvalidInput(
            f"A report cannot be written to {path}.", "Name a file that you may write."
        )
