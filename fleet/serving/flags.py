"""Reads the user's flags as vLLM does: with dashes or underscores, and with " " or "=" after."""

from collections.abc import Sequence
from itertools import pairwise


def has_flag(given: Sequence[str], *flags: str) -> bool:
    return any(_name(word) in flags for word in given)


def value_of(given: Sequence[str], *flags: str) -> str:
    """The last value that is given, or the empty string."""
    pairs = reversed(list(pairwise([*given, ""])))
    return next(
        (word.partition("=")[2] or then for word, then in pairs if _name(word) in flags), ""
    )


def _name(word: str) -> str:
    """A dot names one key of a flag that takes JSON."""
    return word.partition("=")[0].partition(".")[0].replace("_", "-")
