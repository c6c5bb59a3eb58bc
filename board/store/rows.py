"""Cards and events as rows. Fields are kept as JSON, so one with a default needs no migration."""

import json
from collections.abc import Sequence
from dataclasses import asdict
from typing import Any

from board.cards import Card, LimitUsage, Need, Spec, State, Work
from board.events import Event, EventType
from board.usage import CacheUse, Effort, Usage

SELECT_CARDS = """
    SELECT id, born, state, spec, progress, (
        SELECT json_group_array(json_array(position, parent)) FROM edges WHERE child = cards.id
    ) FROM cards
"""
SELECT_EVENTS = "SELECT id, time, type, card, data FROM events"


def card_to_row(card: Card) -> dict[str, Any]:
    progress = asdict(card)
    row = {column: progress.pop(column) for column in ("id", "born", "state", "spec")}
    del row["spec"]["after"]
    return {**row, "spec": json.dumps(row["spec"]), "progress": json.dumps(progress)}


def card_from_row(row: Sequence[Any]) -> Card:
    card_id, born, state, spec, progress, edges = row
    after = tuple(parent for _, parent in sorted(json.loads(edges)))
    fields = _load(progress)
    fields["usage"] = Usage(**fields["usage"])
    fields["effort"] = Effort(**fields["effort"])
    fields["cache"] = CacheUse(**fields.get("cache", {}))
    fields["forks"] = tuple(
        LimitUsage(each["attempts"], Effort(**each["effort"])) for each in fields.get("forks", ())
    )
    fields["need"] = fields["need"] and Need(fields["need"])
    for name in ("carry", "reviewed", "first_reviewed"):
        fields[name] = fields.get(name) and Work(**fields[name])
    return Card(card_id, Spec(**_load(spec), after=after), State(state), born, **fields)


def event_from_row(row: Sequence[Any]) -> Event:
    event_id, time, event_type, card, data = row
    return Event(event_id, time, EventType(event_type), card, json.loads(data))


def _load(text: str) -> dict[str, Any]:
    fields = json.loads(text).items()
    return {name: tuple(value) if isinstance(value, list) else value for name, value in fields}
