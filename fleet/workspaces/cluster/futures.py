"""Waiting for Ray without blocking the event loop or delaying fleet's exit."""

import asyncio
import threading
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import suppress
from typing import Any, TypeVar

_Result = TypeVar("_Result")


async def in_thread(work: Callable[[], _Result]) -> _Result:
    """Run on a daemon thread, because Ray can wait minutes for a cluster that is gone."""
    result: Future[_Result] = Future()

    def run() -> None:
        try:
            result.set_result(work())
        except Exception as error:
            result.set_exception(error)

    threading.Thread(target=run, daemon=True).start()
    return await _outcome(result)


async def call_remote(function: Any, *args: object) -> Any:
    """Call a Ray function. This needs a thread: with Ray Client, even sending a call blocks."""
    return await _outcome(await in_thread(lambda: function.remote(*args).future()))


async def _outcome(future: Future[_Result]) -> _Result:
    """Cancelling this does not cancel the future, because Ray Client cannot handle that."""
    loop, done = asyncio.get_running_loop(), asyncio.Event()

    def wake(_: object) -> None:
        with suppress(RuntimeError):  # the loop has closed
            loop.call_soon_threadsafe(done.set)

    future.add_done_callback(wake)
    await done.wait()
    return future.result()
