"""Cards, events and facts as rows. Each row is validated as it is read.

Fields are stored as JSON, so a new field with a default needs no migration.
"""

import json
import re
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import contextmanager
from datetime import UTC, datetime
from operator import attrgetter
from typing import Any

import msgspec

from board.cards import Card, Spec, State
from board.events import Event, RunAborted, RunCompleted, RunFinished
from board.store.facts import VALUE_TYPES
from board.store.failures import DamagedRow, NewerBoard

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
        '$.calls', json('[]'), '$.messages', json('[]'), '$.provider_data', json('{}')
    ) FROM events
"""


# The `progress` column is one flat JSON object. These are its keys, which never change, each with
# its place in a `Card`.
_STORED_KEYS = {
    "planned": "planned",
    "proposed": "proposed",
    "item": "item",
    "pilot": "is_pilot",
    "follower": "is_follower",
    "reason": "reason",
    "need": "need",
    "heard": "heard",
    "sightings": "sightings",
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
    "flags": "branch.flags",
    "evidence": "branch.evidence",
    "head": "branch.head",
    "submitted": "branch.submitted",
    "early": "branch.early",
    "conflicted": "conflict.paths",
    "conflict_tree": "conflict.tree",
    "manifests": "setup.digest",
    "setup_allowed": "setup.allowed",
    "setup_asked": "setup.asked",
    "reviewed": "reviewed.last",
    "first_reviewed": "reviewed.first",
    "approved_work": "reviewed.approved",
    "candidate": "landing.candidate",
    "commit": "landing.commit",
    "checked": "landing.checked",
    "delivered": "landing.delivered",
    "change": "landing.identity",
    "needs_approval": "landing.needs_approval",
    "approved": "landing.approved",
    "withdrawn": "landing.withdrawn",
    "reverted_by": "landing.reverted_by",
    "request": "request",
    "usage": "spent.usage",
    "cost": "spent.cost",
    "cache": "spent.cache",
}
_STATES = frozenset(State)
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
    card_id, serial, state, spec_json, progress_json, edges = row
    with _reading(f"card {card_id}"):
        spec, progress = json.loads(spec_json), json.loads(progress_json)
        # Earlier releases kept the joint pull request under two keys of its own.
        is_joint, url = progress.pop("offered", False), progress.pop("pull_request", None)
        if is_joint:
            progress["request"] = progress.get("request", {}) | {"is_joint": True, "url": url}
        _refuse_unknown("state", [state], _STATES)
        _refuse_unknown("card field", spec.keys(), Spec.__dataclass_fields__)
        _refuse_unknown("card field", progress.keys(), _STORED_KEYS)
        spec["after"] = [parent for _, parent in sorted(json.loads(edges))]
        fields = {"id": card_id, "serial": serial, "state": state, "spec": spec}
        for key, value in progress.items():
            group, _, name = _STORED_KEYS[key].rpartition(".")
            (fields.setdefault(group, {}) if group else fields)[name] = value
        return msgspec.convert(fields, Card, strict=False)


def event_to_row(event: Event) -> tuple[object, ...]:
    now = datetime.now(UTC).isoformat(timespec="milliseconds")
    return now, event.type, event.card, json.dumps(event.data)


def event_from_row(row: Sequence[Any]) -> Event:
    event_id, time, event_type, card, data = row
    with _reading(f"event {event_id}"):
        datetime.fromisoformat(time)
        fields = json.loads(data) | {"id": event_id, "time": time, "card": card}
        _refuse_unknown("kind of event", [event_type], _EVENT_KINDS)
        kind = _EVENT_KINDS[event_type]
        if kind is RunFinished:
            kind = RunAborted if "error" in fields else RunCompleted
        _refuse_unknown("event field", fields, kind.__struct_fields__)
        return msgspec.convert(fields, kind, strict=False)


def fact_from_row(kind: str, value: str) -> Any:
    with _reading(f"a {kind}"):
        _refuse_unknown("kind of fact", [kind], VALUE_TYPES)
        return msgspec.convert(json.loads(value), VALUE_TYPES[kind])


@contextmanager
def _reading(what: str) -> Iterator[None]:
    try:
        yield
    except (ValueError, TypeError, AttributeError, RecursionError, msgspec.MsgspecError) as error:
        raise DamagedRow(f"{what}: {error}") from error


def _refuse_unknown(what: str, names: Iterable[str], known: Collection[str]) -> None:
    """A well-formed name that is unknown here comes from a later release. Others are damage."""
    for name in names:
        if name not in known:
            if not re.fullmatch("[a-z_ ]+", name):
                raise ValueError(f"{name!r} is no {what}")
            raise NewerBoard(f"it has the {what} {name!r}")


def _kinds_under(base: type[Event]) -> Iterator[type[Event]]:
    for kind in base.__subclasses__():
        yield from [kind] if "type" in vars(kind) else []
        yield from _kinds_under(kind)


_EVENT_KINDS = {kind.type: kind for kind in _kinds_under(Event)}
