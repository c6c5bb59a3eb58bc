"""What a source file defines, and which names it uses."""

from collections.abc import Iterator
from functools import cache
from typing import NamedTuple

from tree_sitter import Node, Query, QueryCursor

from mcp_servers.languages import Language

_NAME_NODES = (
    "identifier",
    "type_identifier",
    "field_identifier",
    "property_identifier",
    "constant",
)
_CALLABLES = ("definition.function", "definition.method")


class Symbols(NamedTuple):
    # `top` is defined at the file's top level, and `members` inside its classes.
    top: list[str]
    members: list[str]
    used: list[str]


def symbols_in(language: Language, source: bytes) -> Symbols:
    root, (tags, names) = language.parse(source), _queries(language)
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
    uses = QueryCursor(names).captures(root).get("name", [])
    symbols.used.extend(sorted({_text(each) for each in uses if each.start_byte not in defining}))
    return symbols


def _definitions(tags: Query, root: Node) -> Iterator[tuple[Node, Node, str]]:
    for _, captures in QueryCursor(tags).matches(root):
        for kind, nodes in captures.items():
            if kind.startswith("definition.") and "name" in captures:
                yield captures["name"][0], nodes[0], kind


@cache
def _queries(language: Language) -> tuple[Query, Query]:
    grammar = language.grammar
    kinds = (f"({kind}) @name" for kind in _NAME_NODES if grammar.id_for_node_kind(kind, True))
    return Query(grammar, language.tags), Query(grammar, " ".join(kinds))


def _text(node: Node) -> str:
    return (node.text or b"").decode(errors="replace")
