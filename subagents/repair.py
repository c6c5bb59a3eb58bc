"""Repairs a tool call's malformed arguments, when that needs no guess and loses nothing."""

import ast
import json
import re
import shlex
import warnings
from collections.abc import Mapping
from typing import Any

from subagents import habits

Schema = Mapping[str, Any]

# The names that these arguments have in the harnesses that models were trained in.
_ALIASES = {
    "path": ("file_path", "filepath", "file", "filename", "filePath", "absolute_path", "dir_path"),
    "old": ("old_string", "old_str", "old_text", "oldText", "oldString"),
    "new": ("new_string", "new_str", "new_text", "newText", "newString"),
    "content": ("contents", "file_text", "text"),
    "command": ("cmd",),
    "pattern": ("query", "regex"),
    "glob": ("include", "file_pattern", "include_pattern"),
    "ignore_case": ("-i", "ignoreCase", "case_insensitive"),
    "context": ("-C", "context_lines"),
    "timeout": ("timeout_seconds", "timeout_secs", "timeout_sec", "timeout_s"),
    "offset": ("start_line", "line_start"),
    "background": ("run_in_background", "is_background"),
    "summary": ("message", "result"),
}
_KINDS: dict[object, tuple[type, ...]] = {
    "string": (str,),
    "integer": (int,),
    "number": (int, float),
    "boolean": (bool,),
    "array": (list,),
    "object": (dict,),
}
_BROKEN_LIST = re.compile(r"""\s*\[["']""")
_FENCED = re.compile(r"```\w*\n(.*)```", re.DOTALL)
_STRING = re.compile(r""" "(?:[^"\\]|\\.)*+" | '(?:[^'\\]|\\.)*+' """, re.VERBOSE | re.DOTALL)
_TRAILING_COMMA = re.compile(rf"({_STRING.pattern}) | ,(?=\s*[}}\]])", _STRING.flags)


def repair(arguments: str, schema: Schema, tool: str = "") -> str:
    """Arguments that need no repair, or allow none, come back as they were."""
    try:
        value = loads(arguments)
        if isinstance(value, str):  # JSON that was sent as a string
            value = loads(value)
        if not isinstance(value, dict):
            return arguments
        meant = habits.converted(tool, conform(value, schema))
        repaired = json.dumps(meant, ensure_ascii=False, allow_nan=False)
        repaired.encode()  # raises for half of a character
    except (ValueError, TypeError, RecursionError):
        return arguments
    return arguments if _normalised_json(arguments) == repaired else repaired


def loads(text: str) -> Any:
    """Parse JSON or a Python literal. Fences, raw newlines and trailing commas are accepted."""
    text = fenced[1] if (fenced := _FENCED.fullmatch(text.strip())) else text
    try:
        plain = _TRAILING_COMMA.sub(lambda found: found[1] or "", text)
        return json.loads(plain, strict=False, object_pairs_hook=_with_unique_keys)
    except json.JSONDecodeError:
        return _from_python(text)


def conform(values: Mapping[str, Any], schema: Schema) -> dict[str, Any]:
    """Rename the values to the schema's names, and convert them to its types."""
    properties = schema.get("properties", {})
    if list(values) == ["arguments"] and "arguments" not in properties:  # wrapped once too often
        values = values["arguments"] if isinstance(values["arguments"], dict) else values
    names = {key: key for key in values}
    for name in properties.keys() - values.keys():
        others = [key for key in _ALIASES.get(name, ()) if key in values and key not in properties]
        if len(others) == 1:
            names[others[0]] = name
    named = {names[key]: value for key, value in values.items()}
    for name in named:
        if _kinds(properties.get(name)) == ["string"]:
            named[name] = _as_text(name, named)
    return {name: _typed(value, properties.get(name)) for name, value in named.items()}


def _as_text(name: str, values: Mapping[str, Any]) -> Any:
    """The text that a value stands for, where its name tells."""
    match name, values[name]:
        case "command", [str(program), *words] if words and " " not in program:
            return shlex.join([program, *words])
        case "content", dict() | list() as data if str(values.get("path")).endswith(".json"):
            return json.dumps(data, ensure_ascii=False, indent=2) + "\n"
    return values[name]


def _kinds(schema: object) -> list[Any]:
    options = schema.get("anyOf", [schema]) if isinstance(schema, dict) else []
    declared = [option.get("type") for option in options if isinstance(option, dict)]
    return [kind for each in declared for kind in (each if isinstance(each, list) else [each])]


def _typed(value: Any, schema: Any) -> Any:
    if not (kinds := _kinds(schema)) or None in kinds:
        return value
    if not any(type(value) in _KINDS.get(kind, ()) for kind in kinds):
        value = _converted(value, kinds)
    if isinstance(value, list):
        return [_typed(each, schema.get("items")) for each in value]
    if isinstance(value, dict) and isinstance(properties := schema.get("properties"), dict):
        return {name: _typed(each, properties.get(name)) for name, each in value.items()}
    return value


def _converted(value: Any, kinds: list[Any]) -> Any:
    match value:
        case str():
            return _parsed(value, kinds)
        case bool() | None:
            return value
        case 0 | 1 if "boolean" in kinds:
            return bool(value)
        case int() if "string" in kinds:  # not a float: 1.10 has already lost its zero
            return str(value)
        case [str(only)] if "string" in kinds:
            return only
        case int() | float() | dict() if "array" in kinds:
            return [value]
    return value


def _parsed(value: str, kinds: list[Any]) -> Any:
    try:
        parsed = loads(value)
    except ValueError:
        parsed = value
    if any(type(parsed) in _KINDS.get(kind, ()) for kind in kinds):
        return parsed
    if "array" in kinds and not _BROKEN_LIST.match(value):
        return [value] if value else []
    return value


def _from_python(text: str) -> Any:
    try:
        # Refuse an invalid escape: it suggests that the valid ones were not meant as escapes.
        with warnings.catch_warnings(action="error"):
            tree = ast.parse(text.strip(), mode="eval")
        for node in ast.walk(tree):
            if isinstance(node, ast.Dict):
                _with_unique_keys([(ast.literal_eval(key or node), None) for key in node.keys])
        # Python joins neighbouring strings and skips comments, so text would vanish unseen.
        if re.search(r'"\s*"|#', _STRING.sub('"', text)):
            raise ValueError("it is ambiguous")
        return ast.literal_eval(tree)
    except (SyntaxError, TypeError, MemoryError) as error:
        raise ValueError(error) from None


def _with_unique_keys(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    if len(dict(pairs)) < len(pairs):
        raise ValueError("a key is given twice")
    return dict(pairs)


def _normalised_json(text: str) -> str | None:
    try:
        return json.dumps(json.loads(text), ensure_ascii=False)
    except ValueError:
        return None
