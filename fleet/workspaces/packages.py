"""The packages that a manifest names, so that a person can see what `setup` would install."""

import json
import re
import tomllib
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

# The tables and lists of package.json, composer.json, pyproject.toml, Pipfile and Cargo.toml.
_SECTION = re.compile(r".*dependencies|dependency-groups|requires?(-dev)?|(dev-)?packages", re.I)
_LINE = {
    "go.mod": re.compile(r"^(?:require)?[ \t]+([\w./~-]+ v\S+)", re.MULTILINE),
    "Gemfile": re.compile(r"^[ \t]*gem[ (]+(.+)", re.MULTILINE),
    ".txt": (requirement := re.compile(r"^[ \t]*((?:-e |[\w.])[^#\\\n]*)", re.MULTILINE)),
    ".in": requirement,
    ".gradle": (coordinates := re.compile(r"""["']([\w.-]+:[\w.-]+:[^"'\s]+)["']""")),
    ".gradle.kts": coordinates,
}


def packages_in(path: str, text: str) -> set[str]:
    """Each with its version or its source. A lock file, or one that cannot be parsed, has none."""
    name, text = path.rpartition("/")[2], text.removeprefix("\ufeff")
    with suppress(ValueError, RecursionError):
        if name in ("package.json", "composer.json"):
            return set(_in_sections(json.loads(text)))
        if name in ("pyproject.toml", "Cargo.toml", "Pipfile"):
            return set(_in_sections(tomllib.loads(text)))
    patterns = [pattern for ending, pattern in _LINE.items() if name.endswith(ending)]
    return {found.strip() for pattern in patterns for found in pattern.findall(text)}


def _in_sections(table: Any) -> Iterator[str]:
    for key, value in table.items() if isinstance(table, dict) else ():
        yield from _entries(value) if _SECTION.fullmatch(key) else _in_sections(value)


def _entries(section: Any) -> Iterator[str]:
    if isinstance(section, list):
        yield from (entry for entry in section if isinstance(entry, str))
    for name, value in section.items() if isinstance(section, dict) else ():
        if isinstance(value, list):  # a group of requirements
            yield from _entries(value)
        else:
            yield f"{name} {value if isinstance(value, str) else json.dumps(value, default=str)}"
