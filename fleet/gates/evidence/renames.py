"""Tells whether tests were changed only to follow the code's new names and places. No I/O."""

import os
import re
from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass, field

from tree_sitter import Node

from fleet.test_results.files import TEST_START
from mcp_servers.languages import language_of

# A string is one token, unless it looks like the path of a module. Commas move with the layout.
_TOKEN = re.compile(r"""(["'`])(?![@\w.-]*[./][@\w./-]*\1)(?:\\.|(?!\1).)*\1|\w+|[^\s,]""")
_IMPORT = re.compile(
    r"\s*((from \S+ )?import|use|package) (?!=)"
    r"|\s*(const|let|var) [^=]*= *require\([^()]*\)[\w.;]*$"
)
_COMMENT = re.compile(r"\s*(# |//|/\*)")
_TESTS = re.compile(
    r"(function|method|decorated)_(definition|declaration|item)|expression_statement"
)
_HOLDS_TESTS = re.compile(TEST_START.pattern, re.MULTILINE)
# How interpreters, compilers and type checkers say that there is no such name.
_MISSING = re.compile(
    r"ImportError|No module named|has no (attribute|exported|field|member)|not have the attribute"
    r"|unexpected keyword|is not (defined|a function|a constructor)|does not (provide|exist)"
    r"|[Cc]annot find|Failed to (load url|resolve)|undefined:|unknown field|unresolved|no method"
    r"|is not in std|no required module"
)


@dataclass(frozen=True, slots=True)
class _Unit:
    """A test, or a statement outside the tests. It has no imports, comments or name of a test."""

    tokens: tuple[str, ...]
    is_test: bool = field(compare=False)


def names_in(lines: Iterable[str]) -> set[str]:
    """The names that these lines of code use. A word in a string or a comment is not one."""
    return {token for token in _tokens(lines) if token.isidentifier()}


def missing_in(output: str) -> set[str]:
    """The words of the errors that say that a name does not exist."""
    errors = filter(_MISSING.search, output.splitlines())
    return {word for line in errors for word in re.findall(r"\w+", line)}


def replaced_names(
    old: Mapping[str, str], new: Mapping[str, str], others: Mapping[str, str], code: Collection[str]
) -> set[str] | None:
    """The names that the files have lost for others, or None if they have changed in more.

    Each maps a path to its text. A test may be added, or may move to one of the `others`.
    `code` has the names on the lines and in the paths that the code side changes.
    """
    if not all(map(language_of, [*old, *new])):
        return None
    before, after = _units_of(old), _units_of(new)
    candidates = (after | _units_of(others)) - before
    unexplained, names = after - before, set[str]()
    for unit in before - after - _units_of(others):
        matches = [(each, lost) for each in candidates if (lost := _renamed(unit, each, code))]
        if not matches:
            return None
        match, lost = min(matches, key=lambda each: (len(each[1]), each[0].tokens))
        unexplained.discard(match)
        names |= lost
    return names if all(each.is_test for each in unexplained) else None


def _renamed(old: _Unit, new: _Unit, code: Collection[str]) -> set[str]:
    if len(old.tokens) != len(new.tokens):
        return set()
    pairs = {(a, b) for a, b in zip(old.tokens, new.tokens, strict=True) if a != b}
    names = {a: b for a, b in pairs if a in code and b in code}
    # A string, such as the message of a failure, may follow them too.
    follow = all(re.sub(r"\w+", lambda word: names.get(word[0], word[0]), a) == b for a, b in pairs)
    return set(names) if follow else set()


def _units_of(texts: Mapping[str, str]) -> set[_Unit]:
    parsers = ((language_of(path), os.fsencode(text)) for path, text in texts.items())
    return {unit for parser, text in parsers if parser for unit in _units(parser.parse(text))}


def _units(parent: Node) -> Iterator[_Unit]:
    attributes = ""  # in Rust these are not part of their function
    for node in parent.named_children:
        text = os.fsdecode(node.text or b"")
        if node.type == "attribute_item":
            attributes += text + "\n"
            continue
        definition = node.child_by_field_name("definition") or node
        start = attributes + os.fsdecode(definition.text or b"")
        is_test = bool(_TESTS.fullmatch(node.type) and TEST_START.match(start))
        if is_test and (name := node.child_by_field_name("name")):
            text = text.replace(f" {os.fsdecode(name.text or b'')}(", " test(", 1)
        if not is_test and "string" not in node.type and _HOLDS_TESTS.search(text):
            yield from _units(node)
        elif not _IMPORT.match(text) and len(tokens := _body(attributes + text)) > 1:
            yield _Unit(tokens, is_test)
        attributes = ""


def _body(text: str) -> tuple[str, ...]:
    lines = (line for line in text.splitlines() if not _IMPORT.match(line))
    return tuple(_tokens(TEST_START.sub("test", line) for line in lines))


def _tokens(lines: Iterable[str]) -> list[str]:
    code = (line for line in lines if not _COMMENT.match(line))
    return [token[0] for line in code for token in _TOKEN.finditer(line)]
