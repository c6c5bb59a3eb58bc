"""Converts the arguments of other harnesses that need more than one of `repair`'s new names."""

import math
import re
import shlex
from collections.abc import Callable, Mapping
from typing import Any

Values = Mapping[str, Any]
# Takes the foreign value and the other arguments. Returns the arguments that say the same, or None.
_Conversion = Callable[[Any, Values], Values | None]

_IN_TEMP = re.compile(r"\$(?:TMPDIR|\{TMPDIR\})(/.*)?")
# After one of these, a line goes on even though `cd` has failed.
_GOES_ON = re.compile(r"[;\n]|\|\||(?<![&>|])&(?![&>])")


def converted(tool: str, values: Values) -> Values:
    """An argument that cannot be converted stays, so that the hub tells the model."""
    for names, convert in _CONVERSIONS.get(tool, {}).items():
        for name in (each for each in names if each in values):
            others = {key: value for key, value in values.items() if key != name}
            same = {} if values[name] is None else convert(values[name], others)
            values = values if same is None else {**others, **same}
    return values


def _in_folder(folder: Any, others: Values) -> Values | None:
    if not (isinstance(folder, str) and isinstance(command := others.get("command"), str)):
        return None
    if folder in ("", ".", "./"):
        return {}
    if in_temp := _IN_TEMP.fullmatch(folder):
        word = '"$TMPDIR"' + (shlex.quote(in_temp[1]) if in_temp[1] else "")
    else:
        word = shlex.quote(f"./{folder}" if folder.startswith("-") else folder)
    then = "|| exit;" if _GOES_ON.search(command) else "&&"
    return {"command": f"cd {word} {then} {command}"} if command.strip() else {}


def _from_milliseconds(timeout: Any, others: Values) -> Values | None:
    if (count := _count(timeout)) is None or "timeout" in others:
        return None
    return {"timeout": math.ceil(count / 1000)}


def _from_case_sensitive(is_sensitive: Any, others: Values) -> Values | None:
    if not isinstance(is_sensitive, bool) or "ignore_case" in others:
        return None
    return {"ignore_case": not is_sensitive}


def _to_both_sides(lines: Any, others: Values) -> Values | None:
    if (count := _count(lines)) is None:
        return None
    return {"context": max(count, _count(others.get("context")) or 0)}


def _count(value: Any) -> int | None:
    return int(value) if re.fullmatch(r"[0-9]{1,12}", str(value)) else None


_CONVERSIONS: dict[str, dict[tuple[str, ...], _Conversion]] = {
    "bash": {
        ("cwd", "workdir", "working_dir", "working_directory", "directory", "dir_path"): _in_folder,
        ("timeout_ms", "timeoutMs"): _from_milliseconds,
    },
    "search": {
        ("case_sensitive", "caseSensitive"): _from_case_sensitive,
        ("-A", "-B", "after_context", "before_context"): _to_both_sides,
    },
}
