"""Waking when the board changes, in this process or another."""

import asyncio
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager, contextmanager

import watchfiles

from board.store.store import Store

_LATENCY_MS = 50


@contextmanager
def listening(store: Store) -> Iterator[asyncio.Event]:
    """An event that is set at each write. Clear it before reading, so that none is missed."""
    changed = asyncio.Event()
    store.listeners.add(changed)
    try:
        yield changed
    finally:
        store.listeners.remove(changed)


@asynccontextmanager
async def watching_others(store: Store) -> AsyncIterator[asyncio.Event]:
    """Like `listening`. Within the block, other processes' writes wake all listeners too."""
    stop = asyncio.Event()

    async def watch() -> None:
        # The default filter would drop the file for lying under `.git`.
        async for _ in watchfiles.awatch(
            store.wake_file, watch_filter=None, debounce=_LATENCY_MS, stop_event=stop
        ):
            store.wake_listeners()

    watcher = asyncio.create_task(watch())
    await asyncio.sleep(0)  # its first step sets the watch up
    try:
        with listening(store) as changed:
            yield changed
    finally:
        stop.set()
        await watcher
