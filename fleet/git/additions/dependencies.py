"""The entries of requirements files and of `go.mod`: one for each package."""

import re
from collections.abc import Iterator

from fleet.git.additions.entry import Entry, key, with_comments

_REQUIREMENT = re.compile(r"([A-Za-z0-9][\w.-]*)\s*($|[\[<>=!~;@(#])")
_GO_REQUIREMENT = re.compile(r"(require\s+|\s+)(\S+)\s+v\S+\s*(//.*)?")


def package_name(requirement: str) -> str | None:
    """The normal form of a Python package's name."""
    found = _REQUIREMENT.match(requirement)
    return re.sub(r"[-_.]+", "-", found[1]).lower() if found else None


def requirements(text: str) -> Iterator[Entry]:
    if re.search(r"\\\r?$|^\s*# via\b", text, re.MULTILINE):
        raise ValueError("a tool has compiled this file")
    lines = text.split("\n")
    for row, line in enumerate(lines):
        if name := package_name(line):
            yield key((), name, with_comments(lines, range(row, row + 1)))


def go_modules(text: str) -> Iterator[Entry]:
    lines, in_block = text.split("\n"), False
    for row, line in enumerate(lines):
        if line[:1].strip():
            in_block = line.split() == ["require", "("]
        if (found := _GO_REQUIREMENT.fullmatch(line)) and (in_block or found[1].strip()):
            yield key((), found[2], with_comments(lines, range(row, row + 1), "//"))
