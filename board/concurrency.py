"""Small asyncio utilities that every package uses."""

import asyncio
import os
import threading
from collections.abc import AsyncIterator, Awaitable, Callable, Coroutine
from concurrent.futures import Future
from contextlib import asynccontextmanager, suppress
from typing import Any, TypeVar

from board.countdown import Countdown

_Result = TypeVar("_Result")

CORES = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


async def uninterruptible(work: Awaitable[_Result]) -> _Result:
    """Await work that must not be left half done. A cancellation takes effect after it."""
    task = asyncio.ensure_future(work)
    cancellation = None
    while not task.done():
        try:
            await asyncio.wait([task])
        except asyncio.CancelledError as error:
            cancellation = error
    if cancellation:
        raise cancellation from (None if task.cancelled() else task.exception())
    return task.result()


async def in_daemon_thread(work: Callable[[], _Result]) -> _Result:
    """Like `asyncio.to_thread`, but the process can exit while the work still blocks."""
    result: Future[_Result] = Future()

    def run() -> None:
        try:
            result.set_result(work())
        except Exception as error:
            result.set_exception(error)

    threading.Thread(target=run, daemon=True).start()
    return await outcome_of(result)


async def outcome_of(future: Future[_Result]) -> _Result:
    """Cancelling this does not cancel the future. Ray Client, for one, cannot handle that."""
    loop, done = asyncio.get_running_loop(), asyncio.Event()

    def wake(_: object) -> None:
        with suppress(RuntimeError):  # the loop has closed
            loop.call_soon_threadsafe(done.set)

    future.add_done_callback(wake)
    await done.wait()
    return future.result()


@asynccontextmanager
async def task_group() -> AsyncIterator[asyncio.TaskGroup]:
    """A TaskGroup that raises its first failure as it is, so that callers can catch it."""
    try:
        async with asyncio.TaskGroup() as group:
            yield group
    except BaseExceptionGroup as failures:
        first = failures.exceptions[0]
        raise first from first.__cause__


@asynccontextmanager
async def alongside(*work: Coroutine[Any, Any, object]) -> AsyncIterator[None]:
    """Run the work until the block ends, and then cancel it. An error in it ends the block."""
    async with task_group() as group:
        tasks = list(map(group.create_task, work))
        yield
        for task in tasks:
            task.cancel()


@asynccontextmanager
async def cut_short(seconds: float | None) -> AsyncIterator[asyncio.Timeout]:
    """Like `asyncio.timeout`, but the block then ends with no error. `expired()` tells."""
    try:
        async with asyncio.timeout(seconds) as deadline:
            yield deadline
    except TimeoutError:
        if not deadline.expired():
            raise


async def with_timeout(seconds: float, work: Awaitable[_Result]) -> _Result | None:
    """The work's result, or None if it takes longer than `seconds`. See `Countdown`."""
    with suppress(TimeoutError):
        async with Countdown(seconds).running():
            return await work
    return None


@asynccontextmanager
async def in_background(work: Coroutine[Any, Any, object]) -> AsyncIterator[None]:
    """Run the work until the block ends, and then cancel it. Its errors are ignored."""
    task = asyncio.create_task(work)
    try:
        yield
    finally:
        task.cancel()
        await uninterruptible(asyncio.gather(task, return_exceptions=True))
