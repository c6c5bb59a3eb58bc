"""Finding a card's commit by its id and its title: the id alone may have been used before."""

import re
from collections.abc import Iterable, Iterator

from fleet.git.repository import Commit

# A card's id and title, both in lower case.
Name = tuple[str, str]

_TRAILER = re.compile(r"Fleet-(?:Card|Unfinished): (\S+)")


def name_of(card_id: str, title: str) -> Name:
    return card_id.casefold(), " ".join(title.split()).casefold()


def by_name(commits: Iterable[Commit]) -> dict[Name, str]:
    return {name: commit.id for commit in commits for name in _names(commit.message)}


def is_among(commit: Commit, others: Iterable[Commit]) -> bool:
    """Whether one of the others is the same card's, or a squash that has it."""
    if not commit.cards:
        return False
    name = name_of(commit.cards[0], commit.subject)
    return any(name in _names(other.message) for other in others if other.cards)


def _names(message: str) -> Iterator[Name]:
    """A squash lists many cards. Each title is a line between the last trailer and its own."""
    lines: list[str] = []
    after_a_trailer = False
    for line in filter(None, map(str.strip, message.split("\n"))):
        if trailer := _TRAILER.fullmatch(line):
            yield from (name_of(trailer[1], title) for title in lines)
        else:
            # Forges put a bullet before a subject, or the request's number after it.
            forms = [line, line.removeprefix("* "), re.sub(r" \([#!]\d+\)$", "", line)]
            lines = forms if after_a_trailer else [*lines, *forms]
        after_a_trailer = bool(trailer)
