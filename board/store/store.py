"""An open board. Reads run at any time, and writes are short and run one at a time."""

import asyncio
import os
import sqlite3
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager
from pathlib import Path
from typing import Self

from board.concurrency import uninterruptible
from board.errors import EnvironmentProblem
from board.events import Event
from board.store import schema
from board.store.connection import Database, for_reading, for_writing
from board.store.disk import flush
from board.store.failures import (
    DamagedRow,
    folder_for_damaged,
    set_aside,
    set_aside_if_damaged,
    translated_failures,
)
from board.store.reader import Reader
from board.store.repair import repair
from board.store.transaction import Transaction


class Store(Reader):
    def __init__(self, folder: Path, reader: Database, writer: Database) -> None:
        super().__init__(reader)
        self.path = folder / "board.db"
        self.wake_file = folder / "wake"
        self.listeners: set[asyncio.Event] = set()
        self._writer = writer
        self._writing = asyncio.Lock()

    @classmethod
    @asynccontextmanager
    async def open(cls, folder: Path) -> AsyncIterator[Self]:
        path = folder / "board.db"
        with set_aside_if_damaged():
            async with AsyncExitStack() as stack:
                with translated_failures(path):
                    store = await cls._connect(path, stack)
                try:
                    yield store
                except DamagedRow:
                    await store.check()
                    raise

    @classmethod
    async def _connect(cls, path: Path, stack: AsyncExitStack) -> Self:
        if not path.exists():
            _create(path)
        elif not path.stat().st_size:  # SQLite would take it for a new one
            raise set_aside(path, "its file is empty")
        # Reads have a connection of their own, so they never see half of a write.
        reader = await stack.enter_async_context(for_reading(path))
        writer = await stack.enter_async_context(for_writing(path))
        store = cls(path.parent, reader, writer)
        if not await schema.is_current(reader.threaded):
            async with store.write():
                await schema.migrate(writer.threaded)
        store.wake_file.touch()
        return store

    @asynccontextmanager
    async def write(self) -> AsyncIterator[Transaction]:
        with translated_failures(self.path):
            async with self._writing:
                try:
                    await self._writer.begin()
                    yield Transaction(self._writer)
                    await self._writer.threaded.commit()
                except BaseException:
                    # The next write must not find the thread still at work on this one.
                    await uninterruptible(self._writer.threaded.rollback())
                    raise
                finally:
                    self.wake_listeners()
        self.wake_file.touch()

    async def record(self, event: Event) -> None:
        async with self.write() as tx:
            await tx.record(event)

    async def check(self) -> None:
        """Read the whole board. If rows are damaged, repair them and raise an error to say so."""
        ((verdict,),) = await self._query("PRAGMA quick_check(1)")
        if verdict != "ok":
            raise set_aside(self.path, verdict)
        async with self.write():
            if not (damaged := await repair(self._writer)):
                return
            # The reading connection does not see the repair yet, so this copies the damage.
            kept = folder_for_damaged(self.path) / self.path.name
            await self._query("VACUUM INTO ?", str(kept))
        more = f" and {len(damaged) - 10} more" if len(damaged) > 10 else ""
        raise EnvironmentProblem(
            f"The board was damaged, and has been repaired. Part of each of these was lost: "
            f"{', '.join(damaged[:10])}{more}.",
            f"Run the command again. All work is still in git, and the damaged board is in {kept}.",
        )

    def wake_listeners(self) -> None:
        for listener in self.listeners:
            listener.set()

    async def shrink(self) -> None:
        """Free the space of deleted rows, and erase their content from the files."""
        with translated_failures(self.path):
            async with self._writing:
                await self._writer.threaded.execute_fetchall("VACUUM")
                await self._writer.threaded.execute_fetchall("PRAGMA wal_checkpoint(TRUNCATE)")


def _create(path: Path) -> None:
    """Create an empty database that is already in WAL mode.

    Switching a database to WAL ignores the busy timeout, so it would fail if two processes raced.
    """
    path.parent.mkdir(parents=True, exist_ok=True, mode=0o700)
    temporary = path.with_name(f"new-{os.getpid()}.db")
    db = sqlite3.connect(temporary)
    try:
        db.execute("PRAGMA journal_mode = WAL")
        db.close()
        path.hardlink_to(temporary)
        flush(path.parent, path.parent.parent)
    except FileExistsError:
        pass
    finally:
        temporary.unlink()
