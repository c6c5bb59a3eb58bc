"""Repairs a board that has unreadable rows. Every readable row is kept."""

import json
from contextlib import suppress
from dataclasses import replace

from board.cards import Card, Spec, State
from board.events import ConversationEnded, ConversationStarted, ModelReplied, ToolResult
from board.store import rows
from board.store.connection import Database
from board.store.failures import DamagedRow
from board.store.transaction import Transaction

_TURNS = (ConversationStarted.type, ModelReplied.type, ToolResult.type)
_BLANK = rows.card_to_row(Card("blank", Spec("A damaged card")))
_REASON = (
    "its row on the board was damaged. Check it with `fleet show`, and correct it with `fleet edit`"
)


async def repair(db: Database) -> list[str]:
    """Run this inside a transaction. Returns what was damaged, in words for the user."""
    dangling = "DELETE FROM edges WHERE parent NOT IN (SELECT id FROM cards) RETURNING child"
    damaged = [
        f"a dependency of card {child}" for (child,) in await db.threaded.execute_fetchall(dangling)
    ]
    return [*damaged, *await _cards(db), *await _events(db), *await _facts(db)]


async def _cards(db: Database) -> list[str]:
    damaged = []
    for row in await db.threaded.execute_fetchall(rows.SELECT_CARDS):
        try:
            rows.card_from_row(row)
        except DamagedRow:
            card = _salvaged(*row)
            # What it lost may have been a check, so it must not run until a person has looked.
            if card.state is not State.DONE:
                card = replace(card, state=State.FAILED, reason=_REASON, need=None)
            await Transaction(db).edit_all([card])
            damaged.append(f"card {card.id}")
    return damaged


def _salvaged(
    card_id: str, serial: object, state: str, spec: str, progress: str, edges: str
) -> Card:
    """The card with each column that can be read, and a default for each that cannot."""
    columns = [card_id, 0, State.FAILED, _BLANK["spec"], _BLANK["progress"], edges]
    for index, value in enumerate((serial, state, spec, progress), start=1):
        with suppress(DamagedRow):
            rows.card_from_row([*columns[:index], value, *columns[index + 1 :]])
            columns[index] = value
    return rows.card_from_row(columns)


async def _events(db: Database) -> list[str]:
    unreadable = []
    async with db.threaded.execute(rows.SELECT_EVENTS) as events:
        async for row in events:
            try:
                rows.event_from_row(row)
            except DamagedRow:
                unreadable.append((row[0], row[2], row[3]))
    ids = json.dumps([event_id for event_id, _, _ in unreadable])
    await db.threaded.execute_fetchall(
        "DELETE FROM events WHERE id IN (SELECT value FROM json_each(?))", [ids]
    )
    # A conversation with a turn missing would be refused by the model's server.
    for card in {card for _, kind, card in unreadable if card and kind in _TURNS}:
        await Transaction(db).record(ConversationEnded(card=card))
    return [f"event {event_id}" for event_id, _, _ in unreadable]


async def _facts(db: Database) -> list[str]:
    damaged = []
    for kind, key, value in await db.threaded.execute_fetchall(
        "SELECT kind, key, value FROM facts"
    ):
        try:
            rows.fact_from_row(kind, value)
        except DamagedRow:
            await db.threaded.execute_fetchall(
                "DELETE FROM facts WHERE kind = ? AND key = ?", [kind, key]
            )
            damaged.append(f"the {kind} {key}")
    return damaged
