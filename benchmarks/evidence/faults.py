"""Small faults to put into a project's code."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from random import Random

from tree_sitter import Node

from benchmarks.evidence.suite import Suite, is_test
from mcp_servers.languages import language_of

_SWAPS = {"==": "!=", "!=": "==", "===": "!==", "!==": "===", "<": "<=", ">": ">=", ">=": ">"}
_SWAPS |= {"<=": "<", "&&": "||", "||": "&&", "and": "or", "or": "and"}
_NOT_THE_PRODUCT = re.compile(r"^(bench|fuzz|profil|scripts|docs|setup|eslint)")
_PHRASE = re.compile(r"[A-Za-z]+(?: [A-Za-z]+)+")
_STRINGS = ("string", "interpreted_string_literal")


@dataclass(frozen=True)
class Fault:
    path: str
    # The whole file.
    text: str
    # For a changed message: its words as they were, and as they are.
    reworded: tuple[str, str] | None = None


def nodes(suite: Suite, path: str) -> Iterator[Node]:
    language = language_of(path)
    assert language
    waiting = [language.parse(suite.read(path).encode())]
    while waiting:
        yield (node := waiting.pop())
        waiting += reversed(node.children)


def text_of(node: Node) -> str:
    return (node.text or b"").decode()


def replaced(text: str, changes: dict[Node, str]) -> str:
    data = text.encode()
    for node in sorted(changes, key=lambda each: -each.start_byte):
        data = data[: node.start_byte] + changes[node].encode() + data[node.end_byte :]
    return data.decode()


def candidates(suite: Suite, seed: str) -> list[Fault]:
    """Each swaps an operator, or changes a message that the tests hold too."""
    files = suite.files()
    tests = "\n".join(map(suite.read, filter(is_test, files)))
    found = []
    for path in files:
        if path.endswith(suite.runner.suffix) and not (
            is_test(path) or _NOT_THE_PRODUCT.match(path)
        ):
            found += _in_file(suite, path, tests)
    Random(seed).shuffle(found)
    return found


def _in_file(suite: Suite, path: str, tests: str) -> Iterator[Fault]:
    text = suite.read(path)
    for node in nodes(suite, path):
        if node.type in _SWAPS:
            yield Fault(path, replaced(text, {node: _SWAPS[node.type]}))
        elif node.type in _STRINGS and "\n" not in (old := text_of(node)):
            is_docstring = node.parent and node.parent.type == "expression_statement"
            if not is_docstring and (phrase := _PHRASE.search(old)) and phrase[0] in tests:
                words = phrase[0], phrase[0].replace(" ", " not ", 1)
                yield Fault(path, replaced(text, {node: old.replace(*words)}), words)
