"""Runs in the background: starting one as its own process, and following it."""

import asyncio
import subprocess
import sys
import threading
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from board.errors import EnvironmentProblem, InvalidInput
from board.events import CardChanged, CardMoved, Event, Notice, RunAborted, RunFinished, RunStarted
from board.store.watching import watching_others
from fleet.api.open_board import OpenBoard
from fleet.runner import lock

RUN = ("fleet", "run")
_NOT_STARTED = "The run did not start."
_NEWS = (CardChanged, CardMoved, RunStarted, RunFinished, Notice)


@dataclass(frozen=True, slots=True)
class RunStatus:
    started: RunStarted | None = None
    finished: RunFinished | None = None
    # None unless it is running.
    pid: int | None = None
    # Why it could not start, why it stopped early, or how it died.
    problem: str | None = None


async def run_status(fleet: OpenBoard) -> RunStatus:
    """The status of the latest run."""
    started = await fleet.store.latest(RunStarted)
    # The lock is read before the log, so that a runner which has just ended is not taken for dead.
    holder = lock.holder(fleet.project)
    finished = await fleet.store.latest(RunFinished)
    if finished and finished.id > (started.id if started else 0):
        return RunStatus(
            started, finished, problem=finished.error if isinstance(finished, RunAborted) else None
        )
    if not started or holder == started.pid:
        return RunStatus(started, pid=holder if started else None)
    return RunStatus(started, problem=_cause_of_death(fleet, started.pid))


def is_running(fleet: OpenBoard) -> bool:
    return lock.holder(fleet.project) is not None


@dataclass(frozen=True, slots=True)
class News:
    events: list[Event]
    # Pass it to the next call, to get only what happens after these events.
    cursor: int
    running: bool


async def current_cursor(fleet: OpenBoard) -> int:
    return await fleet.store.last_event_id()


async def news_since(fleet: OpenBoard, cursor: int, *, seconds: float, at_most: int) -> News:
    """Events of cards and runs, and notices. During a run, wait up to `seconds` for the first."""
    news: list[Event] = []
    deadline = asyncio.get_running_loop().time() + seconds
    async with watching_others(fleet.store) as changed:
        with suppress(TimeoutError):
            while True:
                changed.clear()
                running, events = is_running(fleet), await fleet.store.events(cursor)
                news = [each for each in events if isinstance(each, _NEWS)]
                cursor = events[-1].id if events else cursor
                if news or not running:
                    break
                async with asyncio.timeout_at(deadline):
                    await changed.wait()
    return News(news[:at_most], news[at_most - 1].id if len(news) > at_most else cursor, running)


def _cause_of_death(fleet: OpenBoard, pid: int) -> str:
    log = _log(fleet)
    said = log.read_text(errors="replace") if log.exists() else ""
    cause = said.strip().rpartition("\n")[2] if "Traceback (most" in said else "It was killed."
    return f"The runner (process {pid}) died. {cause}\nNothing is lost: the next run goes on."


def _log(fleet: OpenBoard) -> Path:
    return fleet.project.board_folder / "runner.log"


async def start_run(fleet: OpenBoard, ids: Sequence[str] = (), module: Sequence[str] = RUN) -> int:
    """Start a runner in the background, and return its process id once it has begun."""
    async with fleet.moving_branches:
        return await _start_run(fleet, ids, module)


async def _start_run(fleet: OpenBoard, ids: Sequence[str], module: Sequence[str]) -> int:
    if pid := lock.holder(fleet.project):
        raise lock.AlreadyRunning(str(pid))
    try:
        fleet.check_trust()  # the runner has no terminal to ask in
    except InvalidInput as error:  # that reads the config, so it meets its errors first
        raise InvalidInput(f"{_NOT_STARTED}\n{error.cause}", error.fix) from error
    ids = await fleet.store.exact_ids(ids)
    since = await fleet.store.last_event_id()
    log = _log(fleet)
    with log.open("wb") as output:
        runner = subprocess.Popen(
            [sys.executable, "-P", "-m", *module, *ids],
            cwd=fleet.project.checkout,
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=output,
            start_new_session=True,
        )
    loop = asyncio.get_running_loop()

    def reap() -> None:
        runner.wait()
        with suppress(RuntimeError):  # the loop may have closed long ago
            loop.call_soon_threadsafe(fleet.store.wake_listeners)

    threading.Thread(target=reap, daemon=True).start()
    async with watching_others(fleet.store) as changed:
        while True:
            changed.clear()
            ended = runner.returncode is not None
            if any(isinstance(each, RunStarted) for each in await fleet.store.events(since)):
                return runner.pid
            if ended:
                raise EnvironmentProblem(
                    f"{_NOT_STARTED}\n{log.read_text(errors='replace').strip()}"
                )
            await changed.wait()
