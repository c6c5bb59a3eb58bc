"""Accepts config as people type it: keys in any case, quoted numbers, and numbers meant as text."""

import re
from types import NoneType, UnionType
from typing import Annotated, Any, Self, Union, get_args, get_origin

from board.plans.document import key_of
from fleet.config.fields import Section


class FloatWithText(float):
    """A number that remembers its text, so that `base = 3.10` is not the branch 3.1."""

    text: str

    def __new__(cls, text: str) -> Self:
        number = super().__new__(cls, text)
        number.text = text
        return number


def normalised(table: dict[str, Any], section: type[Section]) -> dict[str, Any]:
    """Unknown keys and unclear values are left as they are, so that validation reports them."""
    kinds = {field.alias or name: field.annotation for name, field in section.model_fields.items()}
    result: dict[str, Any] = {}
    for key, value in table.items():
        name = key_of(key) if key_of(key) in kinds and key_of(key) not in {*table, *result} else key
        result[name] = _coerce(value, kinds[name]) if name in kinds else value
    return result


def _coerce(value: Any, kind: Any) -> Any:
    origin, inner = get_origin(kind), [each for each in get_args(kind) if each is not NoneType]
    if origin in (Annotated, Union, UnionType):
        return _coerce(value, inner[0])
    if origin is list:
        return (
            [_coerce(each, inner[0]) for each in value]
            if isinstance(value, list)
            else _coerce(value, inner[0])
        )
    if origin is dict and isinstance(value, dict):
        return {key: _coerce(each, inner[1]) for key, each in value.items()}
    if isinstance(kind, type) and issubclass(kind, Section) and isinstance(value, dict):
        return normalised(value, kind)
    return _coerce_scalar(value, kind)


def _coerce_scalar(value: Any, kind: Any) -> Any:
    if kind is str and type(value) in (int, FloatWithText):
        return getattr(value, "text", str(value))
    if not isinstance(value, str):
        return value
    if kind is bool:
        return {"true": True, "false": False}.get(value.strip().lower(), value)
    pattern = {int: r"-?\d{1,18}", float: r"-?\d+(\.\d+)?"}.get(kind)
    return kind(value) if pattern and re.fullmatch(pattern, value.strip()) else value
