"""The entries of source code and JSON: imports, definitions, keys and the items of sorted lists.

Nothing in a function is an entry. Nor is a statement, a field or a member of an enum.
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace

from tree_sitter import Node

from fleet.git.additions.code_names import defined_by, import_order, text_of
from fleet.git.additions.entry import LAST, Entry, Scope, if_sorted, key
from mcp_servers.languages import Language, language_of

_LANGUAGES = {"python", "javascript", "typescript", "go", "rust"}
_FUNCTION = re.compile("function|method|lambda|closure|func_literal|static_block")
_PREFIXES = {"comment", "line_comment", "block_comment", "attribute_item", "decorator"}
_REST_OF_LINE = re.compile(rb"\s*[,;]?\s*((#|//).*)?")

# The kinds of node whose children may be entries.
_MODULES = {"module", "program", "source_file", "import_spec_list", "declaration_list"}
_TABLES = {"dictionary", "object", "literal_value"}
_IMPORTED_NAMES = {"import_from_statement", "named_imports", "export_clause", "use_list"}
_LISTS = {"list", "set", "tuple", "array", "array_expression"}
_ITEMS = {"string", "string_literal", "identifier"}
_METHODS = {"function_definition", "decorated_definition", "method_definition"}


def known_language(path: str) -> Language | None:
    language = language_of(path)
    return language if language and language.name in _LANGUAGES else None


def outline(language: Language, text: str) -> Iterator[Entry]:
    source = text.encode()
    return _within(_parse(language, source), (), source.split(b"\n"))


def json_outline(text: str) -> Iterator[Entry]:
    """JavaScript's grammar also reads the comments and last commas that some JSON files have."""
    language, source = language_of(".js"), f"({text}\n)".encode()
    assert language
    return _within(_parse(language, source), (), source.split(b"\n"))


def _parse(language: Language, source: bytes) -> Node:
    if (root := language.parse(source)).has_error:
        raise ValueError("it does not parse")
    return root


def _within(node: Node, scope: Scope, lines: Sequence[bytes]) -> Iterator[Entry]:
    if _FUNCTION.search(node.type):
        return
    children = [child for child in node.named_children if child.type not in _PREFIXES]
    entries = {child: entry for child in children if (entry := _entry(node, child, scope, lines))}
    if node.type in _LISTS:
        yield from if_sorted(list(entries.values()), is_whole=len(entries) == len(children))
        return
    for child in children:
        if entry := entries.get(child):
            yield entry
        yield from _within(child, (*scope, entry.name) if entry else scope, lines)


def _entry(parent: Node, node: Node, scope: Scope, lines: Sequence[bytes]) -> Entry | None:
    if not (rows := _own_rows(node, lines)):
        return None
    row, column = node.end_point
    takes_comma = lines[row][column:].rstrip(b"\r") in (b"", b",")
    if parent.type in _TABLES and (name := _key_of(node)):
        return key(scope, name, rows, takes_comma=takes_comma)
    if parent.type in _LISTS and node.type in _ITEMS:
        return key(scope, text_of(node).strip("\"'"), rows, takes_comma=takes_comma)
    if parent.type in _IMPORTED_NAMES:
        # The whole statement defines the names.
        return replace(key(scope, text_of(node), rows, takes_comma=takes_comma), defines=())
    is_method = node.type in _METHODS and _is_class_body(parent)
    if (parent.type in _MODULES or is_method) and (names := defined_by(node)):
        if order := import_order(node):
            return Entry(scope, order, rows, names, order)
        return Entry(scope, " ".join(names), rows, names, LAST)
    return None


def _is_class_body(node: Node) -> bool:
    return bool(node.parent and node.parent.type.startswith(("class", "abstract_class")))


def _key_of(node: Node) -> str | None:
    if node.type == "shorthand_property_identifier":
        return text_of(node)
    if node.type in ("pair", "keyed_element"):
        return text_of(node.named_children[0]).strip("\"'")
    return None


def _own_rows(node: Node, lines: Sequence[bytes]) -> range | None:
    """The rows of the node and of the comments above it, unless something else is on them."""
    row, column = node.end_point
    if not (_starts_line(node, lines) and _REST_OF_LINE.fullmatch(lines[row][column:])):
        return None
    while (
        (above := node.prev_named_sibling)
        and above.type in _PREFIXES
        and _starts_line(above, lines)
        and not text_of(above).startswith("#!")
        and above.start_point.row + text_of(above).rstrip().count("\n") + 1 == node.start_point.row
    ):
        node = above
    return range(node.start_point.row, row + 1)


def _starts_line(node: Node, lines: Sequence[bytes]) -> bool:
    row, column = node.start_point
    return not lines[row][:column].strip()
