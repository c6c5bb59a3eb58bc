"""Where a project's rules apply. No I/O.

A scope is stored as text: a folder, or a mark and then globs or a topic. No folder starts with one.
"""

import posixpath
from collections.abc import Iterable

from board import globs

ROOT = "."
_GLOBS = "/globs:"
_TOPIC = "/topic:"


def of_globs(patterns: Iterable[str]) -> str:
    return _GLOBS + "\n".join(sorted(set(patterns)))


def of_topic(description: str) -> str:
    """For rules that an agent loads when it finds that their description fits its work."""
    return _TOPIC + description


def topic_of(scope: str) -> str | None:
    return scope.removeprefix(_TOPIC) if scope.startswith(_TOPIC) else None


def covers(scope: str, path: str) -> bool:
    """The project's root depends on the sandbox, so in an absolute path it may end anywhere."""
    parts = path.split("/")
    starts = range(1, len(parts)) if posixpath.isabs(path) else [0]
    paths = ("/".join(parts[start:]) for start in starts)
    if scope.startswith(_GLOBS):
        return any(globs.covers(_globs(scope), each) for each in paths)
    return any(f"{each}/".startswith(f"{scope}/") for each in paths)


def includes(outer: str, inner: str) -> bool:
    """Whether an agent that gets the rules of `inner` is sure to get those of `outer`."""
    if outer in (ROOT, inner):
        return True
    places = _globs(inner) if inner.startswith(_GLOBS) else [inner]
    return all(place.startswith(f"{outer}/") for place in places)


def described(scope: str) -> str:
    """What follows "rules for"."""
    if scope.startswith(_GLOBS):
        return f"files that match {', '.join(_globs(scope))}"
    if topic := topic_of(scope):
        return f'the topic "{topic}"'
    return "all work" if scope == ROOT else f"files under {scope}/"


def _globs(scope: str) -> list[str]:
    return scope.removeprefix(_GLOBS).split("\n")
