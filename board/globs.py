"""Path globs, as in `touches` and `protect`.

`*`, `?` and `[…]` stay within one folder, `**` spans any number, and a glob covers everything
below what it names.
"""

import re
from collections.abc import Iterable
from fnmatch import fnmatchcase
from functools import cache
from itertools import takewhile

_Parts = tuple[str, ...]
_WILDCARD = re.compile(r"\*|\?|\[.*\]")


def covers(globs: Iterable[str], path: str) -> bool:
    return any(_covers(_split(glob), tuple(path.split("/"))) for glob in globs)


def overlap(left: Iterable[str], right: Iterable[str]) -> bool:
    """Whether some path could fall under both lists. In doubt the answer is yes."""
    others = [_split(glob) for glob in right]
    return any(_overlap(_split(glob), other) for glob in left for other in others)


class Stems:
    """The fixed starts of many globs. They rule out most overlaps, with no look at each glob."""

    def __init__(self, globs: Iterable[str]) -> None:
        self._stems: set[_Parts] = set()
        self._on_the_way: set[_Parts] = set()
        self.add(globs)

    def add(self, globs: Iterable[str]) -> None:
        for starts in map(_starts, globs):
            self._stems.add(starts[-1])
            self._on_the_way.update(starts)

    def may_overlap(self, globs: Iterable[str]) -> bool:
        return any(
            starts[-1] in self._on_the_way or not self._stems.isdisjoint(starts)
            for starts in map(_starts, globs)
        )


def _starts(glob: str) -> list[_Parts]:
    """The root, and each longer start of the glob that has no wildcard."""
    stem = tuple(takewhile(lambda part: not _WILDCARD.search(part), _split(glob)))
    return [stem[:length] for length in range(len(stem) + 1)]


def _split(glob: str) -> _Parts:
    return tuple(part for part in glob.split("/") if part not in ("", "."))


def _covers(glob: _Parts, path: _Parts) -> bool:
    if not glob:
        return True
    if glob[0] == "**":
        return any(_covers(glob[1:], path[skipped:]) for skipped in range(len(path) + 1))
    return bool(path) and fnmatchcase(path[0], glob[0]) and _covers(glob[1:], path[1:])


@cache
def _overlap(left: _Parts, right: _Parts) -> bool:
    if not left or not right:
        return True
    if right[0] == "**" and left[0] != "**":
        left, right = right, left
    if left[0] != "**":
        return _names_overlap(left[0], right[0]) and _overlap(left[1:], right[1:])
    # A name like `*.md` is a file, so `**` cannot match it as a folder.
    is_file = len(right) == 1 and "." in right[0][1:]
    return _overlap(left[1:], right) or (not is_file and _overlap(left, right[1:]))


def _names_overlap(left: str, right: str) -> bool:
    if left == right or fnmatchcase(left, right) or fnmatchcase(right, left):
        return True
    ours, theirs = _WILDCARD.split(left), _WILDCARD.split(right)
    if len(ours) == 1 or len(theirs) == 1:
        return False
    same_start = ours[0].startswith(theirs[0]) or theirs[0].startswith(ours[0])
    return same_start and (ours[-1].endswith(theirs[-1]) or theirs[-1].endswith(ours[-1]))
