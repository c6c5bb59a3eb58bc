"""YAML, with every scalar left as the text that was typed: `no`, `010` and `3.10` stay so.

The document is built from the parser's events, so that deep nesting and nested aliases are
refused before they use much time or memory.
"""

from dataclasses import dataclass, field

import yaml

from board.plans.document import MAX_CHARS, MAX_DEPTH, MAX_VALUES, PlanError, Table, too_deep

_LOADER = getattr(yaml, "CBaseLoader", yaml.BaseLoader)
_NULLS = ("", "~", "null", "Null", "NULL")
_CHARS_PER_VALUE = MAX_CHARS // MAX_VALUES


@dataclass
class _OpenCollection:
    """A list or a mapping whose end has not come yet."""

    start: yaml.CollectionStartEvent
    size_before: int
    items: list[object] = field(default_factory=list)


def read_yaml(text: str) -> object:
    builder = _Builder()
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
    def __init__(self) -> None:
        self.documents: list[object] = []
        self._open: list[_OpenCollection] = []
        self._anchors: dict[str, tuple[object, int]] = {}
        # The number of values so far, counted as if every alias were written out.
        self._size = 0

    def take(self, event: yaml.Event) -> None:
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
