"""Formats numbers and untrusted text for display."""

import re
from collections.abc import Mapping, Sequence
from typing import TypeVar

from board.usage import CacheUse, Usage

# Control codes, lone surrogates, and the marks that reverse the direction of text.
_UNSAFE = re.compile("[\0-\x08\x0b-\x1f\x7f-\x9f\ud800-\udfff\u202a-\u202e\u2066-\u2069]")
_Name = TypeVar("_Name", bound=str)


def escape_controls(text: str) -> str:
    """Escape control codes, so that a terminal displays them instead of acting on them."""
    return _UNSAFE.sub(lambda found: ascii(found[0])[1:-1], text.replace("\r\n", "\n"))


def one_line(text: str, width: int = 200) -> str:
    line = " ".join(text.split())
    return line if len(line) <= width else line[: width - 1] + "…"


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def short(number: float) -> str:
    for unit, size in (("G", 1e9), ("M", 1e6), ("k", 1e3)):
        if number >= size:
            return f"{number / size:.1f}{unit}"
    return f"{number:.0f}"


def tokens(usage: Usage) -> str:
    if usage.total is None:
        return ""
    hits = "unknown" if usage.hit_rate is None else f"{usage.hit_rate:.0%}"
    return f"{short(usage.total)} tokens, cache hits {hits}"


def cache_hits(use: CacheUse) -> str:
    return _shares(use, {"within a card": use.within_card, "across cards": use.across_cards})


def cache_misses(use: CacheUse) -> str:
    causes = {
        "first sight": use.first_sight,
        "eviction": use.eviction,
        "compaction": use.compaction,
        "a changed prefix": use.changed_prefix,
    }
    return _shares(use, {cause: number for cause, number in causes.items() if number})


def _shares(use: CacheUse, parts: dict[str, int]) -> str:
    shares = (f"{short(n)} ({n / use.total:.0%}) {name}" for name, n in parts.items() if use.total)
    return ", ".join(shares)


def percent(share: float | None) -> str:
    return "-" if share is None else f"{share:.0%}"


def duration(seconds: float) -> str:
    for unit, size in (("h", 3600), ("min", 60)):
        if seconds >= 2 * size:
            return f"{seconds / size:.0f} {unit}"
    return f"{seconds:.1f} s" if 0 < seconds < 10 else f"{seconds:.0f} s"


def durations(seconds: Mapping[_Name, float]) -> str:
    return ", ".join(f"{name} {duration(each)}" for name, each in seconds.items())


def listed(names: Sequence[str], at_most: int = 10, between: str = ", ") -> str:
    more = len(names) - at_most
    return between.join(names[:at_most]) + (f" and {more} more" if more > 0 else "")
