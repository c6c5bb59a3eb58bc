"""Lets other processes see the run that is going, and ask it to stop.

The request is a file and not a signal, because a run may be part of a program that must go on.
"""

import asyncio
import os
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager, contextmanager, suppress
from contextvars import ContextVar
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path

import msgspec

from board.concurrency import cut_short, in_background
from board.errors import Refused
from board.store import Store
from board.store.watching import listening
from fleet.project import Project
from fleet.runner import lock

# A runner that is killed announces nothing, so its end can only be seen by looking.
_POLL_SECONDS = 0.05


@dataclass(frozen=True, slots=True)
class LiveRun:
    pid: int
    since: datetime


# The run that the current task is part of.
_own: ContextVar[LiveRun | None] = ContextVar("run", default=None)


def find(project: Project) -> LiveRun | None:
    """None also while the lock is held for something else, such as a delivery."""
    with suppress(OSError, msgspec.DecodeError):
        run = msgspec.json.decode(_run_file(project).read_bytes(), type=LiveRun)
        return run if lock.holder(project) == run.pid else None
    return None


@contextmanager
def announced(project: Project) -> Iterator[None]:
    """Hold the runner's lock for a run."""
    with lock.exclusive(project):
        run = LiveRun(os.getpid(), datetime.now(UTC))
        _stop_file(project).unlink(missing_ok=True)
        _run_file(project).write_bytes(msgspec.json.encode(run))
        token = _own.set(run)
        try:
            yield
        finally:
            _own.reset(token)
            _run_file(project).unlink(missing_ok=True)


@asynccontextmanager
async def stoppable(project: Project, store: Store) -> AsyncIterator[asyncio.Timeout]:
    """A request to stop ends the block. `expired()` then tells."""

    async def cancel_on_request() -> None:
        with listening(store) as changed:
            while not _stop_file(project).exists():
                await changed.wait()
                changed.clear()
        scope.reschedule(0)

    async with cut_short(None) as scope, in_background(cancel_on_request()):
        yield scope


async def stop(project: Project, store: Store) -> LiveRun | None:
    """Stop the run and wait until it has ended. Returns it, or None if none was going."""
    if not (run := find(project)):
        return None
    _stop_file(project).touch()
    # The run waits for its own observer, so that one must not wait for the run.
    while find(project) == run:
        store.wake_file.touch()
        if run == _own.get():
            break
        _refuse_if_suspended(run)
        await asyncio.sleep(_POLL_SECONDS)
    return run


def _refuse_if_suspended(run: LiveRun) -> None:
    with suppress(OSError):  # only Linux has this file
        if b"\nState:\tT" in Path(f"/proc/{run.pid}/status").read_bytes():
            raise Refused(
                f"The run (process {run.pid}) is suspended. It will stop as soon as it continues.",
                f"Continue it with `fg` in its terminal, or with `kill -CONT {run.pid}`.",
            )


def _run_file(project: Project) -> Path:
    return project.board_folder / "run.json"


def _stop_file(project: Project) -> Path:
    return project.board_folder / "run.stop"
