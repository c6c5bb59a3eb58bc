"""Writes the tables of docs/configuration.md, and schemas/, from the declarations of the keys.

.venv/bin/python scripts/config_docs.py

The page's prose is written by hand. Each TOML table needs a heading there, such as `## [limits]`.
"""

import json
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any, Literal, get_args, get_origin

from pydantic.fields import FieldInfo

from fleet.config.fields import Section
from fleet.config.json_schemas import schema_of
from fleet.config.schema import Config

ROOT = Path(__file__).parents[1]
PAGE = ROOT / "docs/configuration.md"
_HEAD = "| Key | Default | Meaning |\n|---|---|---|\n"


def with_current_tables(page: str) -> str:
    """Replace the first table of keys under each section's heading."""
    for path, section in _sections(Config, ()):
        heading = f"[{'.'.join(path)}]" if path else "Top-level keys"
        place = rf"^#+ {re.escape(heading)}\n(?:[^#|\n].*\n|\n)*((?:\|.*\n)+)"
        if not (found := re.search(place, page, re.MULTILINE)):
            raise ValueError(f"{PAGE.name} needs the heading {heading}, with a table under it.")
        page = page[: found.start(1)] + _table(section) + page[found.end(1) :]
    return page


def _sections(
    section: type[Section], path: tuple[str, ...]
) -> Iterator[tuple[tuple[str, ...], type[Section]]]:
    yield path, section
    for name, field in section.model_fields.items():
        if inner := _section_in(field):
            is_named = get_origin(field.annotation) is dict
            yield from _sections(inner, (*path, name, "NAME") if is_named else (*path, name))


def _section_in(field: FieldInfo) -> type[Section] | None:
    kinds = _kinds(field.annotation)
    return next((k for k in kinds if isinstance(k, type) and issubclass(k, Section)), None)


def _kinds(annotation: Any) -> Iterator[Any]:
    yield annotation
    for inner in get_args(annotation):
        yield from _kinds(inner)


def _table(section: type[Section]) -> str:
    rows = (
        _row(field.alias or name, field)
        for name, field in section.model_fields.items()
        if not (section is Config and _section_in(field))
    )
    return _HEAD + "".join(rows)


def _row(key: str, field: FieldInfo) -> str:
    if not field.description:
        raise ValueError(f"The key {key} needs a docstring.")
    meaning, _, default = " ".join(field.description.split()).partition(" By default ")
    literals = (kind for kind in _kinds(field.annotation) if get_origin(kind) is Literal)
    choices = [_code(choice) for kind in literals for choice in get_args(kind)]
    if not all(choice in meaning for choice in choices):
        meaning += f" The choices are {', '.join(choices)}"
    cells = (f"`{key}`", default or _default(field), meaning)
    return "| " + " | ".join(each.removesuffix(".").replace("|", r"\|") for each in cells) + " |\n"


def _default(field: FieldInfo) -> str:
    match field.default:
        case _ if field.is_required():
            return "required"
        case None | [] | dict():
            return "none"
        case list(values):
            return ", ".join(map(_code, values))
        case bool() | str():
            return _code(field.default)
    return f"{field.default:_}" if field.default >= 100_000 else str(field.default)


def _code(value: object) -> str:
    return f"`{json.dumps(value)}`"


if __name__ == "__main__":
    PAGE.write_text(with_current_tables(PAGE.read_text("utf-8")), "utf-8")
    for kind in ("config", "plan"):
        text = json.dumps(schema_of(kind), indent=2)
        (ROOT / f"schemas/{kind}.json").write_text(f"{text}\n", "utf-8")
