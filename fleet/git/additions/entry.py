"""A part of a file that can be added or removed by itself."""

from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise

# Sorts after every name, so that such entries follow the imports and keys, in order of arrival.
LAST = "\U0010ffff"
# Fewer items are too often in order by chance.
_MIN_SORTED = 3

Scope = tuple[str, ...]


@dataclass(frozen=True, slots=True)
class Entry:
    # The names of the entries that it lies in.
    scope: Scope
    name: str
    # Its lines, from 0. It shares them with nothing but its own comments.
    rows: range
    # The names that no other entry in its scope may define.
    defines: Collection[str] = ()
    # Sorts the entries that two changes add at one place.
    order: str = ""
    # Whether a comma must end its last line when another entry follows.
    takes_comma: bool = False
    # False where its position has a meaning, as in a list that is not sorted.
    is_movable: bool = True


# Lists a text's entries, each before those in it. Raises ValueError for a text it cannot read.
Outline = Callable[[str], Iterable[Entry]]


def key(scope: Scope, name: str, rows: range, *, takes_comma: bool = False) -> Entry:
    return Entry(scope, name, rows, [name], name.casefold(), takes_comma)


def if_sorted(items: Sequence[Entry], *, is_whole: bool) -> list[Entry]:
    """A list's items, which are movable only if they are the whole list, and it is sorted."""
    if is_whole and len(items) >= _MIN_SORTED:
        for order in (str.casefold, str):
            if all(order(a.name) < order(b.name) for a, b in pairwise(items)):
                return [replace(item, order=order(item.name)) for item in items]
    return [replace(item, is_movable=False) for item in items]


def with_comments(lines: Sequence[str], rows: range, mark: str = "#") -> range:
    """The rows, and the comment lines just above them that are indented alike."""
    first, line = rows.start, lines[rows.start]
    opening = line[: len(line) - len(line.lstrip())] + mark
    while first and lines[first - 1].startswith(opening):
        first -= 1
    return range(first, rows.stop)
