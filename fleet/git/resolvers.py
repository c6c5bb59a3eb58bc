"""Resolves the conflicts that need no agent. Every merge offers its conflicted files to these."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass


@dataclass(frozen=True, slots=True)
class Conflicted:
    """A regular file that both sides have changed, or added, in ways that git cannot merge."""

    path: str
    # None if both sides added the file.
    base: str | None
    # As it is in the commit that the change goes onto.
    ours: str
    # As the change leaves it.
    theirs: str
    # Whether a check will judge the merged tree.
    is_checked: bool = True


# Returns the file's text, or None to leave the conflict. It has no I/O, and always answers alike.
Resolver = Callable[[Conflicted], str | None]

RESOLVERS: Sequence[Resolver] = ()


def resolve(file: Conflicted) -> str | None:
    """The first resolver's answer."""
    return next((text for each in RESOLVERS if (text := each(file)) is not None), None)
