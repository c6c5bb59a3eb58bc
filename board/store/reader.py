"""The questions that can be put to a board."""

import json
import sqlite3
from collections.abc import Collection
from enum import StrEnum
from typing import Any

import aiosqlite

from board.cards import Card
from board.errors import InvalidInput, did_you_mean
from board.events import Event, EventType
from board.store import rows


class Fact(StrEnum):
    """What a board remembers beside its cards."""

    SETTING = "setting"
    PREFIX = "prefix"
    LAST_PREFIX = "last prefix"
    VERDICT = "verdict"
    COMMENTS = "comments"
    TRIAL = "trial"


class Reader:
    def __init__(self, db: aiosqlite.Connection) -> None:
        self._db = db

    async def cards(self, only: Collection[str] | None = None) -> dict[str, Card]:
        """Cards by their ids, oldest first."""
        where = "" if only is None else "WHERE id IN (SELECT value FROM json_each(?))"
        wanted = [] if only is None else [json.dumps(list(only))]
        found = await self._query(f"{rows.SELECT_CARDS} {where} ORDER BY born", *wanted)
        return {card.id: card for card in map(rows.card_from_row, found)}

    async def landing(self) -> list[Card]:
        """The cards that the integration branch was about to take, and that are not done."""
        where = "state != 'done' AND json_extract(progress, '$.candidate') IS NOT NULL"
        return list(
            map(rows.card_from_row, await self._query(f"{rows.SELECT_CARDS} WHERE {where}"))
        )

    async def find(self, card_id: str) -> Card | None:
        if not card_id.isascii():  # no id is, and SQLite refuses half of a character
            return None
        found = await self._query(f"{rows.SELECT_CARDS} WHERE id = ?", card_id)
        return rows.card_from_row(found[0]) if found else None

    async def card(self, card_id: str) -> Card:
        if card := await self.find(card_id):
            return card
        hint = did_you_mean(card_id, await self.ids())
        raise InvalidInput(f"There is no card {card_id!r}.", f"{hint}`fleet list` shows them all.")

    async def ids(self) -> list[str]:
        return [card_id for (card_id,) in await self._query("SELECT id FROM cards")]

    async def children(self, card: Card) -> list[str]:
        found = await self._query("SELECT child FROM edges WHERE parent = ?", card.id)
        return [child for (child,) in found]

    async def events(self, after: int = 0, limit: int = -1) -> list[Event]:
        found = await self._query(
            f"{rows.SELECT_EVENTS} WHERE id > ? ORDER BY id LIMIT ?", after, limit
        )
        return [rows.event_from_row(row) for row in found]

    async def history(
        self, card: Card, after: int = 0, only: EventType | None = None
    ) -> list[Event]:
        where = "card = ? AND id > ? AND type = coalesce(?, type)"
        found = await self._query(
            f"{rows.SELECT_EVENTS} WHERE {where} ORDER BY id",
            card.id,
            max(after, card.born - 1),
            only,
        )
        return [rows.event_from_row(row) for row in found]

    async def latest(self, event: EventType, card_id: str | None = None) -> Event | None:
        found = await self._query(
            f"{rows.SELECT_EVENTS} WHERE card IS ? AND type = ? ORDER BY id DESC LIMIT 1",
            card_id,
            event,
        )
        return rows.event_from_row(found[0]) if found else None

    async def fields(self, event: EventType, *names: str, after: int = 0) -> list[tuple[Any, ...]]:
        """Just these fields of each such event, which spares loading all of their text."""
        columns = ", ".join(["json_extract(data, ?)"] * len(names))
        paths = (f"$.{name}" for name in names)
        select = f"SELECT {columns} FROM events WHERE id > ? AND type = ? ORDER BY id"
        return [tuple(row) for row in await self._query(select, *paths, after, event)]

    async def mentioning(self, text: str) -> list[str]:
        """The data of each event that holds this text, as it is stored."""
        found = await self._query("SELECT data FROM events WHERE instr(data, ?)", text)
        return [data for (data,) in found]

    async def last_active(self) -> dict[str, str]:
        """When each card's latest event was, removed cards included."""
        latest = "SELECT card, max(time) FROM events WHERE card IS NOT NULL GROUP BY card"
        return {row[0]: row[1] for row in await self._query(latest)}

    async def last_event_id(self) -> int:
        ((last,),) = await self._query("SELECT coalesce(max(id), 0) FROM events")
        return int(last)

    async def card_changes(self, after: int) -> tuple[int, list[tuple[EventType, str]]]:
        """The latest event's id, and each one since `after` that changed a card, with that card."""
        found = await self._query(
            "SELECT id, type, card FROM events WHERE id > ? ORDER BY id", after
        )
        changes = [(EventType(row[1]), row[2]) for row in found if EventType(row[1]).changes_a_card]
        return found[-1][0] if found else after, changes

    async def get_fact(self, kind: Fact, key: str) -> Any:
        found = await self._query("SELECT value FROM facts WHERE kind = ? AND key = ?", kind, key)
        return json.loads(found[0][0]) if found else None

    async def _query(self, sql: str, *parameters: object) -> list[sqlite3.Row]:
        return list(await self._db.execute_fetchall(sql, parameters))
