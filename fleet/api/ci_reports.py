"""The files that a run leaves for CI. They are written however it ends."""

import os
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager
from pathlib import Path

from board.cards import State
from board.concurrency import uninterruptible
from board.errors import InvalidInput
from board.events import CheckFinished, RunAborted, RunCompleted, RunFinished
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
        cards, outputs = list((await views_of(fleet, ids)).values()), {}
        for card in (view.card for view in cards if view.card.state is State.FAILED):
            check = await fleet.store.latest(CheckFinished, card.id)
            outputs[card.id] = check.output if check and not check.passed else ""
        error = await _why_it_stopped(fleet, since) or problem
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


async def _why_it_stopped(fleet: OpenBoard, since: int) -> str | None:
    match await fleet.store.latest(RunFinished):
        case RunAborted() as ended if ended.id > since:
            return ended.error or "It was interrupted."
        case RunCompleted() as ended if ended.id > since and ended.stopped_by:
            return f"It stopped at its budget ({ended.stopped_by})."
    return None


def _check_writable(path: Path) -> None:
    """Fail before the run starts, and not after hours of work."""
    path.parent.mkdir(parents=True, exist_ok=True)
    if path.is_dir() or not os.access(path if path.exists() else path.parent, os.W_OK):
        raise InvalidInput(
            f"A report cannot be written to {path}.", "Name a file that you may write."
        )
