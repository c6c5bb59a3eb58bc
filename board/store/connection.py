"""A connection to the board. Quick statements run at once, and the others in a thread.

Handing a statement to a thread costs several times what a lookup by key does.
"""

import sqlite3
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, closing
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import aiosqlite

BUSY_TIMEOUT = 60
# Builds of SQLite differ in whether they flush each commit, and macOS needs the second.
FLUSHING = ("synchronous = FULL", "fullfsync = ON")
_ROWS_PER_FETCH = 64


@dataclass(frozen=True, slots=True)
class Database:
    path: Path
    # For what may wait for a lock or for the disk, and for what scans the board.
    threaded: aiosqlite.Connection
    direct: sqlite3.Connection

    async def begin(self) -> None:
        """Take the write lock. Only if another process holds it does that need the thread."""
        if not self._try_to_begin():
            await self.threaded.execute_fetchall("BEGIN IMMEDIATE")

    def _try_to_begin(self) -> bool:
        self.direct.execute("PRAGMA busy_timeout = 0")
        try:
            self.direct.execute("BEGIN IMMEDIATE")
        except sqlite3.OperationalError:
            return False
        finally:
            self.direct.execute(f"PRAGMA busy_timeout = {BUSY_TIMEOUT * 1000}")
        return True


@asynccontextmanager
async def for_reading(path: Path) -> AsyncIterator[Database]:
    """Open two connections. With one, a lookup during a long query would see old data."""
    async with _in_thread(path) as scans:
        with closing(_connect(path)) as direct:
            yield Database(path, scans.threaded, direct)


@asynccontextmanager
async def for_writing(path: Path) -> AsyncIterator[Database]:
    """Open one connection, so that direct and threaded statements share its transaction."""
    async with _in_thread(path) as connection:
        for setting in ("foreign_keys = ON", *FLUSHING):
            connection.direct.execute(f"PRAGMA {setting}")
        yield connection


@asynccontextmanager
async def _in_thread(path: Path) -> AsyncIterator[Database]:
    db = _connect(path)
    async with aiosqlite.Connection(lambda: db, _ROWS_PER_FETCH) as threaded:
        yield Database(path, threaded, db)


def _connect(path: Path) -> sqlite3.Connection:
    db = sqlite3.connect(path, timeout=BUSY_TIMEOUT, isolation_level=None, check_same_thread=False)
    db.text_factory = partial(str, encoding="utf-8", errors="replace")  # `rows` reports the damage
    return db
