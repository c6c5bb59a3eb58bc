"""Cards and events as rows. Fields are kept as JSON, so one with a default needs no migration."""

import json
from collections.abc import Iterator, Sequence
from datetime import UTC, datetime
from operator import attrgetter
from typing import Any

import msgspec

from board.cards import Card
from board.events import Event, RunAborted, RunCompleted, RunFinished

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


# The `progress` column is one flat JSON object. These are its keys, which never change, each with
# its place in a `Card`.
_STORED_KEYS = {
    "planned": "planned",
    "reason": "reason",
    "need": "need",
    "claims": "progress.claims",
    "underway": "progress.underway",
    "attempts": "progress.attempts",
    "collisions": "progress.collisions",
    "effort": "progress.effort",
    "forks": "progress.forks",
    "winner": "progress.winner",
    "branched": "branch.started",
    "carry": "branch.carried",
    "origin": "branch.origin",
    "summary": "branch.summary",
    "files": "branch.files",
    "head": "branch.head",
    "conflicted": "conflict.paths",
    "conflict_tree": "conflict.tree",
    "manifests": "setup.digest",
    "setup_allowed": "setup.allowed",
    "reviewed": "reviewed.last",
    "first_reviewed": "reviewed.first",
    "candidate": "landing.candidate",
    "commit": "landing.commit",
    "checked": "landing.checked",
    "delivered": "landing.delivered",
    "usage": "spent.usage",
    "cost": "spent.cost",
    "cache": "spent.cache",
}
_READ_STORED = attrgetter(*_STORED_KEYS.values())


def card_to_row(card: Card) -> dict[str, Any]:
    spec = msgspec.to_builtins(card.spec)
    del spec["after"]  # kept in the table of edges
    progress = msgspec.to_builtins(dict(zip(_STORED_KEYS, _READ_STORED(card), strict=True)))
    return {
        "id": card.id,
        "born": card.serial,
        "state": card.state,
        "spec": json.dumps(spec),
        "progress": json.dumps(progress),
    }


def card_from_row(row: Sequence[Any]) -> Card:
    card_id, serial, state, spec, progress, edges = row
    after = [parent for _, parent in sorted(json.loads(edges))]
    fields = {"id": card_id, "serial": serial, "state": state}
    fields["spec"] = json.loads(spec) | {"after": after}
    for key, value in json.loads(progress).items():
        group, _, name = _STORED_KEYS[key].rpartition(".")
        (fields.setdefault(group, {}) if group else fields)[name] = value
    return msgspec.convert(fields, Card, strict=False)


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
