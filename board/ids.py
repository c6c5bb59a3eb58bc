"""Card ids and group names. Each is safe as a git ref and as a folder name, on any file system."""

import re
import reprlib
import unicodedata
from collections import Counter
from collections.abc import Iterable

from board.errors import InvalidInput

MAX_LENGTH = 64
SLUG_LENGTH = 24

_SHAPE = re.compile(r"[A-Za-z0-9][\w-]*(\.[\w-]+)*", re.ASCII)
_FILLER = {"a", "an", "the"}


def check_id(card_id: str) -> None:
    _check(card_id, "a card's id, which also names a branch and a folder")


def check_group(name: str) -> None:
    _check(name, "a group's name, which also names a branch")


def _check(name: str, what: str) -> None:
    too_long = len(name) > MAX_LENGTH
    if too_long or not _SHAPE.fullmatch(name) or name.lower().endswith(".lock"):
        raise InvalidInput(
            f"{reprlib.repr(name) if too_long else repr(name)} cannot be {what}.",
            f"Use up to {MAX_LENGTH} ASCII letters, digits, '-', '_' and inner dots. "
            "Start with a letter or a digit, and do not end in '.lock'.",
        )


def as_id(name: str) -> str:
    """Another tool's name for an item, in the characters that an id may have."""
    return re.sub(r"[^\w.-]+|\.{2,}", "-", name.strip(), flags=re.ASCII).strip("-._")


class IdAllocator:
    """Makes unused ids from titles."""

    def __init__(self, taken: Iterable[str]) -> None:
        self._taken = {card_id.lower() for card_id in taken}
        self._tried: Counter[str] = Counter()

    def name(self, title: str) -> str:
        return self.like(_slug(title))

    def like(self, wanted: str) -> str:
        """The wanted id, cut to size, and with a number at its end if it is taken."""
        name = wanted[:MAX_LENGTH].rstrip(".")
        while name.lower() in self._taken:
            self._tried[wanted] += 1
            number = f"-{self._tried[wanted] + 1}"
            name = wanted[: MAX_LENGTH - len(number)] + number
        self._taken.add(name.lower())
        return name


def _slug(title: str) -> str:
    plain = unicodedata.normalize("NFKD", title).encode("ascii", "ignore").decode().lower()
    slug = "-".join(word for word in re.findall(r"[a-z0-9]+", plain) if word not in _FILLER)
    if len(slug) > SLUG_LENGTH:
        slug = slug[: SLUG_LENGTH + 1].rsplit("-", 1)[0][:SLUG_LENGTH]
    return slug or "card"
