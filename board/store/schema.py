"""The tables, as a list of migrations. A board's format is the number of them that it has had."""

import aiosqlite

from board.store.failures import NewerBoard

# Add to the end, and never change a released entry.
MIGRATIONS: list[list[str]] = [
    [
        """CREATE TABLE cards (
            id TEXT PRIMARY KEY COLLATE NOCASE,
            born INTEGER NOT NULL,
            state TEXT NOT NULL,
            spec TEXT NOT NULL,
            progress TEXT NOT NULL
        )""",
        """CREATE TABLE edges (
            child TEXT NOT NULL COLLATE NOCASE REFERENCES cards ON DELETE CASCADE,
            parent TEXT NOT NULL COLLATE NOCASE REFERENCES cards DEFERRABLE INITIALLY DEFERRED,
            position INTEGER NOT NULL,
            PRIMARY KEY (child, parent)
        )""",
        "CREATE INDEX edges_by_parent ON edges (parent)",
        """CREATE TABLE events (
            id INTEGER PRIMARY KEY AUTOINCREMENT,
            time TEXT NOT NULL,
            type TEXT NOT NULL,
            card TEXT,
            data TEXT NOT NULL
        )""",
        "CREATE INDEX events_by_card ON events (card, id)",
        """CREATE TABLE facts (
            kind TEXT NOT NULL,
            key TEXT NOT NULL,
            value TEXT NOT NULL,
            PRIMARY KEY (kind, key)
        )""",
    ],
    # Format 2 has more fields, states and events, which need no new table. The number keeps
    # older releases, which would deliver cards that have been taken back, from opening it.
    ["CREATE INDEX events_by_type ON events (type, id)"],
    # Format 3 has one shape of landing and of conflict card. `fleet.merge.upgrade` converts the
    # older ones, since that needs git.
    ["""INSERT INTO facts SELECT 'setting', 'needs upgrade', '"yes"' FROM cards LIMIT 1"""],
]


async def is_current(db: aiosqlite.Connection) -> bool:
    return await _version(db) == len(MIGRATIONS)


async def migrate(db: aiosqlite.Connection) -> None:
    """Bring the board up to date, inside the caller's transaction."""
    for migration in MIGRATIONS[await _version(db) :]:
        for statement in migration:
            await db.execute_fetchall(statement)
    await db.execute_fetchall(f"PRAGMA user_version = {len(MIGRATIONS)}")


async def _version(db: aiosqlite.Connection) -> int:
    ((version,),) = await db.execute_fetchall("PRAGMA user_version")
    if version > len(MIGRATIONS):
        raise NewerBoard(f"format {version}; this one reads up to {len(MIGRATIONS)}")
    return int(version)
