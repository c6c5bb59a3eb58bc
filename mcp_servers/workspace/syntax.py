"""Telling an agent at once that its change has broken a file's syntax."""

import ast
import json
import tomllib
import warnings
from collections.abc import Iterator

from tree_sitter import Node

from mcp_servers.languages import Language, language_of

_MAX_CHARS = 1_000_000


def newly_broken(path: str, before: str, after: str) -> str | None:
    """The first new syntax error. Old ones are ignored: the parser may not know the dialect."""
    if max(len(before), len(after)) > _MAX_CHARS:
        return None
    errors = _errors(path, after)
    known = _errors(path, before) if errors and before.strip() else []
    return next((e for e in errors if e not in known), None) if len(errors) > len(known) else None


def _errors(path: str, text: str) -> list[str]:
    language, source = language_of(path), text.encode(errors="replace")
    try:
        if language and language.name == "python":
            return _python_errors(language, text, source)
        if language:
            return [
                _at(text, node.start_point[0] + 1) for node in _error_nodes(language.parse(source))
            ]
        if path.endswith(".json"):
            json.loads(text)
        elif path.endswith(".toml"):
            tomllib.loads(text)
    except ValueError as error:
        return [str(error)]
    except (RecursionError, MemoryError):
        pass  # too deep to judge
    return []


def _python_errors(language: Language, text: str, source: bytes) -> list[str]:
    try:
        with warnings.catch_warnings(action="ignore"):
            ast.parse(text)
    except SyntaxError as error:
        # The project's Python may be newer than ours, so the error must be confirmed by
        # tree-sitter's newer grammar. That grammar does not notice bad indentation, though.
        if isinstance(error, IndentationError) or language.parse(source).has_error:
            return [f"{error.msg}, at {_at(text, error.lineno or 1)}"]
    return []


def _error_nodes(node: Node) -> Iterator[Node]:
    broken = [child for child in node.children if child.has_error]
    if node.has_error and not broken:
        yield node
    for child in broken:
        yield from _error_nodes(child)


def _at(text: str, number: int) -> str:
    line = "".join(text.split("\n")[number - 1 : number])
    return f"line {number}: {line.strip()[:120]}"
