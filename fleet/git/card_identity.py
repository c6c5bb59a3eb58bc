"""Finds a plan's card in another clone's history, by its id and its commit's subject.

A fresh clone knows no identities, and the id alone may have been used before.
"""

import re
from collections.abc import Iterable, Iterator

from fleet.git.repository import Commit

# A card's id and title, both in lower case.
Name = tuple[str, str]

_TRAILER = re.compile(r"Fleet-(?:Card|Unfinished): (\S+)")


def name_of(card_id: str, title: str) -> Name:
    return card_id.casefold(), " ".join(title.split()).casefold()


def by_name(commits: Iterable[Commit]) -> dict[Name, Commit]:
    return {name: commit for commit in commits for name in _names(commit.message)}


def _names(message: str) -> Iterator[Name]:
    """A squash lists many cards. Each title is a line between the last trailer and its own."""
    lines: list[str] = []
    after_a_trailer = False
    for line in filter(None, map(str.strip, message.split("\n"))):
        if line.startswith(("Fleet-Change: ", "Fleet-After: ", "Fleet-Approval: ")):
            continue
        if trailer := _TRAILER.fullmatch(line):
            yield from (name_of(trailer[1], title) for title in lines)
        else:
            # Forges put a bullet before a subject, or the request's number after it.
            forms = [line, line.removeprefix("* "), re.sub(r" \([#!]\d+\)$", "", line)]
            lines = forms if after_a_trailer else [*lines, *forms]
        after_a_trailer = bool(trailer)
