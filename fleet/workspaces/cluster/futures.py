"""Waiting for Ray, which can block for minutes on a cluster that is gone."""

from typing import Any

from board.concurrency import in_daemon_thread, outcome_of


async def call_remote(function: Any, *args: object) -> Any:
    """Call a Ray function. This needs a thread: with Ray Client, even sending a call blocks."""
    return await outcome_of(await in_daemon_thread(lambda: function.remote(*args).future()))
