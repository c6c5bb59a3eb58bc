"""What a source file defines, and which names it uses."""

from collections import Counter
from collections.abc import Iterator
from functools import cache
from typing import NamedTuple

from tree_sitter import Node, Query, QueryCursor

from mcp_servers.languages import Language

# Turns each byte that cannot be part of a name into a space.
_NAMES_ONLY = bytes(n if n > 127 or chr(n).isalnum() or chr(n) in "_$" else 32 for n in range(256))
_CALLABLES = ("definition.function", "definition.method")


class Symbols(NamedTuple):
    # `top` is defined at the file's top level, and `members` inside its classes.
    top: list[str]
    members: list[str]
    used: list[str]


def symbols_in(language: Language, source: bytes) -> Symbols:
    root, tags = language.parse(source), _definitions_query(language)
    symbols, defining = Symbols([], [], []), set()
    enclosing: list[tuple[int, str]] = []
    for name, whole, kind in sorted(_definitions(tags, root), key=lambda each: each[0].start_byte):
        if name.start_byte in defining:
            continue
        defining.add(name.start_byte)
        enclosing = [(end, outer) for end, outer in enclosing if end > name.start_byte]
        if not any(outer in _CALLABLES for _, outer in enclosing):
            is_member = kind == "definition.method" or any(
                outer != "definition.module" for _, outer in enclosing
            )
            (symbols.members if is_member else symbols.top).append(_text(name))
        enclosing.append((whole.end_byte, kind))
    symbols.used.extend(_names_used(source, [*symbols.top, *symbols.members]))
    return symbols


def _names_used(source: bytes, defined: list[str]) -> list[str]:
    """A name in a comment or a string counts too. Leaving those out takes five times as long."""
    counts = Counter(source.translate(_NAMES_ONLY).decode(errors="replace").split())
    counts.subtract(defined)
    return sorted(name for name, count in counts.items() if count > 0)


def _definitions(tags: Query, root: Node) -> Iterator[tuple[Node, Node, str]]:
    for _, captures in QueryCursor(tags).matches(root):
        for kind, nodes in captures.items():
            if kind.startswith("definition.") and "name" in captures:
                yield captures["name"][0], nodes[0], kind


@cache
def _definitions_query(language: Language) -> Query:
    """The grammar's tags, without the patterns for references."""
    query, text = Query(language.grammar, language.tags), language.tags.encode()
    for n in range(query.pattern_count):
        if (
            b"@definition."
            not in text[query.start_byte_for_pattern(n) : query.end_byte_for_pattern(n)]
        ):
            query.disable_pattern(n)
    return query


def _text(node: Node) -> str:
    return (node.text or b"").decode(errors="replace")
