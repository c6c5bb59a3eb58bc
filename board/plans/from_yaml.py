"""YAML, with every scalar left as the text that was typed: `no`, `010` and `3.10` stay so.

The document is built from the parser's events, so that deep nesting and nested aliases are
refused before they use much time or memory.
"""

from dataclasses import dataclass, field

import yaml

from board.plans.document import (
    MAX_CHARS,
    MAX_DEPTH,
    MAX_VALUES,
    PlanError,
    Table,
    key_of,
    too_deep,
)
from board.plans.omissions import Omissions
from board.plans.yaml_traps import check_reading

_LOADER = getattr(yaml, "CBaseLoader", yaml.BaseLoader)
_NULLS = ("", "~", "null", "Null", "NULL")
_CHARS_PER_VALUE = MAX_CHARS // MAX_VALUES


@dataclass
class _OpenCollection:
    """A list or a mapping whose end has not come yet."""

    start: yaml.CollectionStartEvent
    size_before: int
    items: list[object] = field(default_factory=list)


def read_yaml(text: str, omissions: Omissions) -> object:
    builder = _Builder(text, omissions)
    try:
        for event in yaml.parse(text, _LOADER):
            builder.take(event)
    except yaml.MarkedYAMLError as error:
        raise PlanError(
            error.problem_mark.line + 1 if error.problem_mark else None,
            f"This is not valid YAML ({error.problem}).",
            "Indent with spaces, and put quotes around text that holds `: ` or begins with a sign.",
        ) from None
    except yaml.YAMLError as error:
        raise PlanError(
            None, f"This is not valid YAML ({error}).", "Save it as plain text."
        ) from None
    documents = [each for each in builder.documents if each is not None]
    if len(documents) > 1:
        raise PlanError(None, "It holds several YAML documents.", "Put all cards in one list.")
    return documents[0] if documents else None


class _Builder:
    def __init__(self, text: str, omissions: Omissions) -> None:
        self._lines, self._omissions = text.splitlines(), omissions
        self.documents: list[object] = []
        self._open: list[_OpenCollection] = []
        self._anchors: dict[str, tuple[object, int]] = {}
        # The number of values so far, counted as if every alias were written out.
        self._size = 0

    def take(self, event: yaml.Event) -> None:
        if isinstance(event, yaml.ScalarEvent | yaml.CollectionStartEvent):
            check_reading(event, self._lines, self._is_in_a_check, self._omissions)
        match event:
            case yaml.CollectionStartEvent():
                if len(self._open) >= MAX_DEPTH:
                    raise too_deep(_line(event))
                self._open.append(_OpenCollection(event, self._size))
                self._size += 1
            case yaml.CollectionEndEvent():
                ended = self._open.pop()
                is_list = isinstance(ended.start, yaml.SequenceStartEvent)
                value = ended.items if is_list else _table(ended.items, _line(ended.start))
                self._add(ended.start, value, self._size - ended.size_before)
            case yaml.ScalarEvent():
                self._size += (size := 1 + len(event.value) // _CHARS_PER_VALUE)
                self._add(
                    event,
                    None if not event.style and event.value in _NULLS else event.value,
                    size,
                )
            case yaml.AliasEvent():
                self._add_alias(event)

    @property
    def _is_in_a_check(self) -> bool:
        """Whether the next value is that of a `verify` key, or is in its list."""
        keys = (
            each.items[-1]
            for each in self._open[-2:]
            if isinstance(each.start, yaml.MappingStartEvent) and len(each.items) % 2
        )
        return any(isinstance(key, str) and key_of(key) == "verify" for key in keys)

    def _add_alias(self, event: yaml.AliasEvent) -> None:
        if event.anchor not in self._anchors:
            cause = f"*{event.anchor} names no anchor before it."
            raise PlanError(_line(event), cause, "Put quotes around text that begins with *.")
        value, size = self._anchors[event.anchor]
        self._size += size
        if self._size > 2 * MAX_VALUES:
            cause = "With its aliases written out, it is far too large."
            raise PlanError(_line(event), cause, "Use fewer aliases of aliases.")
        self._add(event, value, size)

    def _add(self, event: yaml.NodeEvent, value: object, size: int) -> None:
        if event.anchor:
            self._anchors[event.anchor] = value, size
        (self._open[-1].items if self._open else self.documents).append(value)


def _table(items: list[object], line: int) -> Table:
    table, inherited = Table.at(line), {}
    for key, value in zip(items[::2], items[1::2], strict=True):
        sources = value if isinstance(value, list) else [value]
        if key == "<<" and all(isinstance(each, dict) for each in sources):
            inherited = {k: v for each in reversed(sources) for k, v in each.items()}
        elif not isinstance(key, str):
            raise PlanError(
                line, "A key here is not a name.", "Put quotes around text with { or [."
            )
        elif key in table:
            raise PlanError(line, f"{key!r} is given twice.", "Begin each card with `- `.")
        else:
            table[key] = value
    table.update({key: value for key, value in inherited.items() if key not in table})
    return table


def _line(event: yaml.Event) -> int:
    return int(event.start_mark.line) + 1 if event.start_mark else 1
