"""The queries that read a board."""

import json
import sqlite3
import time
from collections.abc import Collection, Iterable
from functools import lru_cache
from typing import Any, TypeVar, cast

from board.cards import Card
from board.errors import InvalidInput, did_you_mean
from board.events import CARD_CHANGE, Event
from board.schedules import Schedule
from board.steering import Directive
from board.store import rows
from board.store.connection import Database
from board.store.facts import ALL, FLAKE_DAYS, Fact
from board.store.failures import DamagedRow, translated_failures

_Event = TypeVar("_Event", bound=Event)
# An agent's card is read several times in each turn, and is often as it was the last time.
_remembered_card = lru_cache(maxsize=512)(rows.card_from_row)


class Reader:
    def __init__(self, db: Database) -> None:
        self._db = db

    async def cards(self, only: Collection[str] | None = None) -> dict[str, Card]:
        """Cards by their ids, oldest first."""
        where = "" if only is None else "WHERE id IN (SELECT value FROM json_each(?))"
        wanted = [] if only is None else [json.dumps(list(only))]
        found = await self._query(f"{rows.SELECT_CARDS} {where} ORDER BY born", *wanted)
        cards = {card.id: card for card in map(rows.card_from_row, found)}
        parents = {parent for card in cards.values() for parent in card.spec.after}
        if only is None and (missing := parents - cards.keys()):
            raise DamagedRow(f"a card waits for {min(missing)!r}, which is not on it")
        return cards

    async def landing(self) -> list[Card]:
        """The unfinished cards for which a commit was about to go on the integration branch."""
        return await self._cards_where(
            "state != 'done' AND json_extract(progress, '$.candidate') IS NOT NULL"
        )

    async def reverted(self) -> dict[str, Card]:
        """For the id of each card that `fleet undo` has added, the card that it reverts."""
        cards = await self._cards_where("json_extract(progress, '$.reverted_by') IS NOT NULL")
        return {str(card.landing.reverted_by): card for card in cards}

    async def find(self, card_id: str) -> Card | None:
        if not card_id.isascii():  # all ids are ASCII, and SQLite refuses a lone surrogate
            return None
        found = self._lookup(f"{rows.SELECT_CARDS} WHERE id = ?", card_id)
        return _remembered_card(found[0]) if found else None

    async def card(self, card_id: str) -> Card:
        if card := await self.find(card_id):
            return card
        hint = did_you_mean(card_id, await self.ids())
        raise InvalidInput(f"There is no card {card_id!r}.", f"{hint}`fleet list` shows them all.")

    async def exact_ids(self, ids: Iterable[str]) -> list[str]:
        """The ids as the board spells them. Raises for one that it does not have."""
        return [(await self.card(each)).id for each in ids]

    async def ids(self) -> list[str]:
        return [card_id for (card_id,) in await self._query("SELECT id FROM cards")]

    async def children(self, card: Card) -> list[str]:
        found = await self._query("SELECT child FROM edges WHERE parent = ?", card.id)
        return [child for (child,) in found]

    async def early_children(self, card: Card) -> list[Card]:
        """Its children that have started early, on it or on another parent."""
        where = """id IN (SELECT child FROM edges WHERE parent = ?)
            AND json_array_length(progress, '$.early')"""
        found = self._lookup(f"{rows.SELECT_CARDS} WHERE {where}", card.id)
        return list(map(rows.card_from_row, found))

    async def events(self, after: int = 0, limit: int = -1, *, text: bool = True) -> list[Event]:
        """Events from the whole board. Without `text`, their long texts come back empty."""
        which = "WHERE id > ? ORDER BY id LIMIT ?"
        if text:
            return self._look_up_events(f"{rows.SELECT_EVENTS} {which}", after, limit)
        return await self._events(f"{rows.SELECT_EVENTS_WITHOUT_TEXT} {which}", after, limit)

    async def history(self, card: Card, after: int = 0) -> list[Event]:
        select = f"{rows.SELECT_EVENTS} WHERE card = ? AND id > ? ORDER BY id"
        return await self._events(select, card.id, max(after, card.serial - 1))

    async def history_of(self, card: Card, kind: type[_Event]) -> list[_Event]:
        """The card's events of one kind."""
        select = f"{rows.SELECT_EVENTS} WHERE card = ? AND id >= ? AND type = ? ORDER BY id"
        return cast(list[_Event], self._look_up_events(select, card.id, card.serial, kind.type))

    async def latest(self, kind: type[_Event], card_id: str | None = None) -> _Event | None:
        select = f"{rows.SELECT_EVENTS} WHERE card IS ? AND type = ? ORDER BY id DESC LIMIT 1"
        found = await self._events(select, card_id, kind.type)
        return cast(_Event, found[0]) if found else None

    async def all_of(self, kind: type[_Event], after: int = 0) -> list[_Event]:
        """The whole board's events of one kind, with their long texts left empty."""
        select = f"{rows.SELECT_EVENTS_WITHOUT_TEXT} WHERE id > ? AND type = ? ORDER BY id"
        return cast(list[_Event], await self._events(select, after, kind.type))

    async def mentioning(self, text: str) -> list[str]:
        """The data of each event that holds this text, as it is stored."""
        found = await self._query("SELECT data FROM events WHERE instr(data, ?)", text)
        return [data for (data,) in found]

    async def last_active(self) -> dict[str, str]:
        """When each card's latest event was, removed cards included."""
        latest = "SELECT card, max(time) FROM events WHERE card IS NOT NULL GROUP BY card"
        return {row[0]: row[1] for row in await self._query(latest)}

    async def last_event_id(self) -> int:
        ((last,),) = self._lookup("SELECT coalesce(max(id), 0) FROM events")
        return int(last)

    async def card_changes(self, after: int) -> tuple[int, list[tuple[str, str]]]:
        """The latest event's id, and the type and card of each card event since `after`."""
        found = self._lookup("SELECT id, type, card FROM events WHERE id > ? ORDER BY id", after)
        changes = [(kind, card) for _, kind, card in found if kind.startswith(CARD_CHANGE)]
        return found[-1][0] if found else after, changes

    async def get_fact(self, kind: Fact, key: str) -> Any:
        return self.fact_now(kind, key)

    def fact_now(self, kind: Fact, key: str) -> Any:
        """For a caller that cannot await."""
        found = self._lookup("SELECT value FROM facts WHERE kind = ? AND key = ?", kind, key)
        return rows.fact_from_row(kind, found[0][0]) if found else None

    async def fact_keys(self, kind: Fact) -> set[str]:
        return {key for (key,) in await self._query("SELECT key FROM facts WHERE kind = ?", kind)}

    async def schedules(self) -> list[Schedule]:
        keys = sorted(await self.fact_keys(Fact.SCHEDULE))
        return [await self.get_fact(Fact.SCHEDULE, key) for key in keys]

    async def directives(self) -> list[Directive]:
        return await self.get_fact(Fact.DIRECTIVES, ALL) or []

    async def flakes(self) -> dict[str, int]:
        """How often each test has been flaky, for those that have been so lately."""
        names, since = sorted(await self.fact_keys(Fact.FLAKE)), time.time() - FLAKE_DAYS * 86_400
        seen = {name: await self.get_fact(Fact.FLAKE, name) for name in names}
        return {name: each["count"] for name, each in seen.items() if each["last"] > since}

    async def count_facts(self, kind: Fact) -> int:
        ((count,),) = await self._query("SELECT count(*) FROM facts WHERE kind = ?", kind)
        return int(count)

    async def _cards_where(self, condition: str) -> list[Card]:
        found = await self._query(f"{rows.SELECT_CARDS} WHERE {condition}")
        return list(map(rows.card_from_row, found))

    async def _events(self, sql: str, *parameters: object) -> list[Event]:
        return [rows.event_from_row(row) for row in await self._query(sql, *parameters)]

    def _look_up_events(self, sql: str, *parameters: object) -> list[Event]:
        return [rows.event_from_row(row) for row in self._lookup(sql, *parameters)]

    def _lookup(self, sql: str, *parameters: object) -> list[sqlite3.Row]:
        """For a query that finds its rows by an index. It blocks the event loop."""
        with translated_failures(self._db.path):
            return self._db.direct.execute(sql, parameters).fetchall()

    async def _query(self, sql: str, *parameters: object) -> list[sqlite3.Row]:
        with translated_failures(self._db.path):
            return list(await self._db.threaded.execute_fetchall(sql, parameters))
