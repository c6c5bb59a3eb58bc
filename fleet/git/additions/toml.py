"""The entries of a TOML file: tables, keys, dependencies and the items of sorted arrays."""

import re
import tomllib
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

from fleet.git.additions.dependencies import package_name
from fleet.git.additions.entry import LAST, Entry, Scope, if_sorted, key, with_comments

_ITEM = re.compile(r"""\s*(?P<quote>["'])(?P<text>.*)(?P=quote),?(?P<comment>\s+#.*)?\r?""")
_REQUIREMENTS = re.compile(r"dependenc|requires")


def outline(text: str) -> Iterator[Entry]:
    tomllib.loads(text)
    lines = text.split("\n")
    tables: list[list[tuple[range, dict[str, Any]]]] = [[]]
    for rows, value in _statements(lines):
        if lines[rows.start].lstrip().startswith("["):
            tables.append([])
        tables[-1].append((rows, value))
    for rows, value in tables[0]:
        yield from _key((), rows, value, lines)
    for (header, path), *keys in tables[1:]:
        name, end = _dotted(path), keys[-1][0].stop if keys else header.stop
        rows = with_comments(lines, range(header.start, end))
        if lines[header.start].lstrip().startswith("[["):
            # An array's tables are in order. Their first keys tell them apart.
            name += str(keys[0][1] if keys else "")
            yield Entry((), name, rows, is_movable=False)
        else:
            yield Entry((), name, rows, [name], LAST)
        for rows, value in keys:
            yield from _key((name,), rows, value, lines)


def _statements(lines: Sequence[str]) -> Iterator[tuple[range, dict[str, Any]]]:
    """Each header or key. `tomllib` gives no positions, so that is the fewest lines that parse."""
    start = 0
    for row, line in enumerate(lines):
        if row == start or re.search(r"[\]}]|'''|\"\"\"", line):
            with suppress(tomllib.TOMLDecodeError):
                if value := tomllib.loads("\n".join([*lines[start : row + 1], ""])):
                    yield range(start, row + 1), value
                start = row + 1


def _key(scope: Scope, rows: range, value: dict[str, Any], lines: Sequence[str]) -> Iterator[Entry]:
    name = re.sub(r"""[\s"']""", "", lines[rows.start].partition("=")[0])
    yield key(scope, name, with_comments(lines, rows))
    if not isinstance(array := value.get(name), list):
        return
    scope, items = (*scope, name), []
    for row in rows[1:]:
        if (found := _ITEM.fullmatch(lines[row])) and found["text"] in array:
            own = with_comments(lines, range(row, row + 1))
            items.append(key(scope, found["text"], own, takes_comma=not found["comment"]))
    if _REQUIREMENTS.search(".".join(scope)):
        yield from (replace(each, defines=[package_name(each.name) or each.name]) for each in items)
    else:
        yield from if_sorted(items, is_whole=len(items) == len(array))


def _dotted(header: dict[str, Any]) -> str:
    [(name, inner)] = header.items()
    return f"{name}.{_dotted(inner)}" if inner and isinstance(inner, dict) else name
