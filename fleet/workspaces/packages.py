"""The packages that a manifest names, so that a person can see what `setup` would install."""

import json
import re
import tomllib
from collections.abc import Iterator
from contextlib import suppress
from typing import Any, NamedTuple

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


class Entry(NamedTuple):
    """A package with its version or its source, or anything else that a manifest says."""

    text: str
    is_package: bool = False


def entries_in(path: str, text: str) -> set[Entry] | None:
    """None for a lock file, a script, or a manifest that cannot be parsed."""
    name, text = path.rpartition("/")[2], text.removeprefix("\ufeff")
    with suppress(ValueError, RecursionError):
        if name in ("package.json", "composer.json"):
            return set(_in_table(json.loads(text or "{}")))
        if name in ("pyproject.toml", "Cargo.toml", "Pipfile"):
            return set(_in_table(tomllib.loads(text)))
    for ending, package in _LINE.items():
        if name.endswith(ending):
            others = filter(None, map(str.strip, package.sub("", text).split("\n")))
            packages = (Entry(found.strip(), is_package=True) for found in package.findall(text))
            return {*packages, *map(Entry, others)}
    return None


def ecosystem_of(path: str) -> str:
    """The same for two manifests only if a name means the same package in both."""
    name = path.rpartition("/")[2]
    return "python" if name.endswith((".txt", ".in", "pyproject.toml", "Pipfile")) else name


def _in_table(value: Any, *keys: str) -> Iterator[Entry]:
    if keys and _SECTION.fullmatch(keys[-1]):
        yield from _in_section(value, *keys)
    elif isinstance(value, dict):
        for key, inner in value.items():
            yield from _in_table(inner, *keys, key)
    else:
        yield Entry(_as_text([*keys, value]))


def _in_section(section: Any, *keys: str) -> Iterator[Entry]:
    if isinstance(section, dict):
        for name, value in section.items():
            if isinstance(value, list):  # a group of requirements
                yield from _in_section(value, *keys, name)
            else:
                yield Entry(f"{name} {_as_text(value)}", is_package=True)
    elif isinstance(section, list):
        for each in section:
            yield Entry(each, True) if isinstance(each, str) else Entry(_as_text([*keys, each]))
    else:
        yield Entry(_as_text([*keys, section]))


def _as_text(value: Any) -> str:
    return value if isinstance(value, str) else json.dumps(value, default=str)
