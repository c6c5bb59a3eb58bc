"""Turns pydantic's errors into a message that names the file, the key and the fix."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any, get_args, get_origin

from pydantic import ValidationError
from pydantic_core import ErrorDetails

from board.errors import InvalidInput, did_you_mean
from fleet.config.fields import Section
from fleet.config.schema import Config

_Path = Sequence[str | int]
_ANY_NAME = "NAME"
_MAX_ERRORS = 20
_MAX_NAME_CHARS = 80


def explain(error: ValidationError, layers: Mapping[str, Mapping[str, Any]]) -> InvalidInput:
    errors = error.errors()
    lines = [f"{_source(each['loc'], layers)}: {_describe(each)}" for each in errors[:_MAX_ERRORS]]
    if len(errors) > _MAX_ERRORS:
        lines.append(f"There are {len(errors) - _MAX_ERRORS:,} more mistakes.")
    return InvalidInput("\n".join(lines))


def _describe(error: ErrorDetails) -> str:
    path = [p[:_MAX_NAME_CHARS] for p in error["loc"] if isinstance(p, str) and p != "[key]"]
    key = ".".join(path)
    if error["type"] == "extra_forbidden":
        return f"there is no key {key!r}. {_advice(path)}"
    if error["type"] == "model_type" and len(path) > 1 and path[0] in ("models", "mcp", "agents"):
        return f"{key} is not a table. Keys like it belong under [{path[0]}.{_ANY_NAME}]."
    if error["type"] == "model_type":
        return f"{key} must be a table. Write it as [{key}], with its keys below."
    # The value is left out, in case it is a secret.
    problem = error["msg"].removeprefix("Value error, ").replace("Input should", "it must")
    return f"{key} is wrong: {problem[0].lower()}{problem[1:]}."


def _advice(path: Sequence[str]) -> str:
    *table, name = path
    known = list(all_keys())
    siblings = [key[-1] for key in known if _matches(table, key[:-1])]
    if tables := [key[:-1] for key in known if key[-1] == name]:
        places = (
            f"under [{'.'.join(each)}]" if each else "at the top, above any [table]"
            for each in tables
        )
        return f"It belongs {' or '.join(places)}."
    return f"{did_you_mean(name, siblings)}The keys here are: {', '.join(siblings)}."


def all_keys(
    section: type[Section] = Config, table: tuple[str, ...] = ()
) -> Iterator[tuple[str, ...]]:
    for name, field in section.model_fields.items():
        key = (*table, field.alias or name)
        yield key
        options = get_args(field.annotation)
        is_named = get_origin(field.annotation) is dict
        for inner in (field.annotation, *options):
            if isinstance(inner, type) and issubclass(inner, Section):
                yield from all_keys(inner, (*key, _ANY_NAME) if is_named else key)


def _matches(table: Sequence[str], pattern: Sequence[str]) -> bool:
    pairs = zip(table, pattern, strict=False)
    return len(table) == len(pattern) and all(part in (name, _ANY_NAME) for name, part in pairs)


def _source(path: _Path, layers: Mapping[str, Mapping[str, Any]]) -> str:
    """The file or variable to blame: the last layer among those that hold most of the path."""

    def depth(name: str) -> int:
        table: Any = layers[name]
        for reached, part in enumerate(path):
            if not isinstance(table, dict) or part not in table:
                return reached
            table = table[part]
        return len(path)

    return max(reversed(list(layers)), key=depth)
