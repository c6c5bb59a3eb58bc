"""Cards and events as rows. Fields are kept as JSON, so one with a default needs no migration."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import asdict
from datetime import UTC, datetime
from typing import Any

import msgspec

from board.cards import Card, LimitUsage, Need, Spec, State, Work
from board.events import (
    Event,
    RunAborted,
    RunCompleted,
    RunFinished,
)
from board.usage import CacheUse, Effort, Usage

SELECT_CARDS = """
    SELECT id, born, state, spec, progress, (
        SELECT json_group_array(json_array(position, parent)) FROM edges WHERE child = cards.id
    ) FROM cards
"""
SELECT_EVENTS = "SELECT id, time, type, card, data FROM events"
# The same with all long texts blanked, for readers that only count.
SELECT_EVENTS_WITHOUT_TEXT = """
    SELECT id, time, type, card, json_replace(
        data, '$.text', '', '$.verbatim', '', '$.reasoning', '', '$.output', '',
        '$.calls', json('[]'), '$.messages', json('[]')
    ) FROM events
"""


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


def event_to_row(event: Event) -> tuple[object, ...]:
    now = datetime.now(UTC).isoformat(timespec="milliseconds")
    return now, event.type, event.card, json.dumps(event.data)


def event_from_row(row: Sequence[Any]) -> Event:
    event_id, time, event_type, card, data = row
    fields = json.loads(data) | {"id": event_id, "time": time, "card": card}
    kind = _EVENT_KINDS[event_type]
    if kind is RunFinished:
        kind = RunAborted if "error" in fields else RunCompleted
    return msgspec.convert(fields, kind, strict=False)


def _kinds_under(base: type[Event]) -> Iterator[type[Event]]:
    for kind in base.__subclasses__():
        yield from [kind] if "type" in vars(kind) else []
        yield from _kinds_under(kind)


_EVENT_KINDS = {kind.type: kind for kind in _kinds_under(Event)}


def _load(text: str) -> dict[str, Any]:
    fields = json.loads(text).items()
    return {name: tuple(value) if isinstance(value, list) else value for name, value in fields}
