"""Finds code that a diff removes in one place and adds in another."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from fleet.git.numbered_diff import DiffLine

# Fewer lines or letters match by chance, as closing brackets do.
_MIN_LINES, _MIN_LETTERS = 3, 30
# Keeps the search linear in a file that repeats itself.
_MAX_SOURCES = 8


@dataclass(frozen=True, slots=True)
class Move:
    """Lines that are the same on both sides, but for one change of indentation to them all."""

    removed: range
    added: range


def moves_in(lines: Sequence[DiffLine], among: Iterable[range]) -> list[Move]:
    """The moves within and between the files whose lines are `among`."""
    indexes = sorted(index for file in among for index in file)
    removed = {i: lines[i].text for i in indexes if lines[i].kind == "-" and not lines[i].is_cut}
    added = {i: lines[i].text for i in indexes if lines[i].kind == "+"}
    sources = defaultdict[str, list[int]](list)
    for index, text in removed.items():
        if text.strip() and len(same := sources[text.strip()]) < _MAX_SOURCES:
            same.append(index)
    moves, end = list[Move](), 0
    for start, text in added.items():
        if start < end or text.strip() not in sources:
            continue
        candidates = (_longest(removed, each, added, start) for each in sources[text.strip()])
        move = max(candidates, key=lambda each: len(each.added))
        if _is_telling([added[i] for i in move.added]) and not _stays_in_place(lines, move):
            moves.append(move)
            end = move.added.stop
            for index in move.removed:
                del removed[index]
    return moves


def _longest(removed: dict[int, str], source: int, added: dict[int, str], target: int) -> Move:
    size, shift = 0, None
    while source + size in removed and target + size in added:
        old, new = removed[source + size], added[target + size]
        if old.strip() != new.strip():
            break
        if old.strip():
            if shift not in (None, len(new) - len(old)):
                break
            shift = len(new) - len(old)
        size += 1
    return Move(range(source, source + size), range(target, target + size))


def _is_telling(texts: Sequence[str]) -> bool:
    letters = sum(map(str.isalnum, "".join(texts)))
    return sum(bool(text.strip()) for text in texts) >= _MIN_LINES and letters >= _MIN_LETTERS


def _stays_in_place(lines: Sequence[DiffLine], move: Move) -> bool:
    """Whether both sides are in one run of changed lines, as when a block is indented."""
    between = range(move.removed.stop, move.added.start)
    return between.start <= between.stop and all(lines[i].kind in ("+", "-") for i in between)
