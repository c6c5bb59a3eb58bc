"""Puts an item in place of `{item}`, so that it stays text in a glob and in a shell command."""

import glob
import re
import shlex
from functools import lru_cache
from typing import TYPE_CHECKING

from board.errors import InvalidInput

if TYPE_CHECKING:
    from tree_sitter import Node

# `${item}` is a variable of a shell or of JavaScript.
PLACEHOLDER = re.compile(r"(?<!\$)\{item\}")

_VARIABLE = "FLEET_ITEM"
_PLAIN = re.compile(r"[\w@+./-]+")
# A word of the placeholder's length, which the parser cannot take for syntax.
_MARK = "ITEM__"
# By the kind of node that a placeholder is in: what closes its quotes, and what opens them again.
_QUOTES = {
    "word": ("", ""),
    "comment": ("", ""),
    "regex": ("", ""),
    "extglob_pattern": ("", ""),
    "string_content": ('"', '"'),
    "raw_string": ("'", "'"),
    "ansi_c_string": ("'", "$'"),
}
_WITHIN_A_WORD = ("string", "concatenation")
_BEFORE_A_SCRIPT = re.compile(r"(^|[\s/])(ba|da|k|z)?sh( +-\S+( +pipefail)?)* +-\w*c +$|^eval ")
_BEFORE_A_PROGRAM = re.compile(
    r"(^|[\s/])(python[\d.]*|node|deno|bun|perl|ruby|php) (.* )?(-[a-zA-Z]*[cepr]|-*eval) +$"
)
_ENDS_A_STRING = re.compile(r"""['"`\\$@#{}\n\r]""")


def in_text(text: str, item: str) -> str:
    return PLACEHOLDER.sub(lambda _: item, text)


def in_glob(pattern: str, item: str) -> str:
    return in_text(pattern, glob.escape(item))


def in_command(command: str, item: str) -> str:
    """An item that a shell could read as syntax is passed in a variable, and so is never parsed."""
    if _PLAIN.fullmatch(item) or not PLACEHOLDER.search(command):
        return in_text(command, item)
    references, is_in_program = _references(command)
    if references is None or (is_in_program and _ENDS_A_STRING.search(item)):
        raise InvalidInput(
            f"The item {item[:80]!r} would be read as code in the check {command[:200]!r}.",
            "Pass {item} to the program as an argument, outside its script.",
        )
    ahead = iter(references)
    filled = PLACEHOLDER.sub(lambda _: next(ahead), command)
    return f"export {_VARIABLE}={shlex.quote(item)}; {filled}"


@lru_cache(maxsize=64)
def _references(command: str) -> tuple[tuple[str, ...] | None, bool]:
    """What stands for each placeholder, and whether any is in another language's program.

    None if one is where no quotes protect it, as in a here-document.
    """
    import tree_sitter  # slow to load, and few items need it
    import tree_sitter_bash

    parser = tree_sitter.Parser(tree_sitter.Language(tree_sitter_bash.language()))
    root, source = parser.parse(in_text(command, _MARK).encode()).root_node, command.encode()
    references, is_in_program = [], False
    for found in PLACEHOLDER.finditer(command):
        at = len(command[: found.start()].encode())
        node = root.descendant_for_byte_range(at, at + len(_MARK))
        if not node or node.type not in _QUOTES:
            return None, False
        reference, (word, before) = f'"${_VARIABLE}"', _word_around(node, source)
        is_in_program |= bool(_BEFORE_A_PROGRAM.search(before))
        if _BEFORE_A_SCRIPT.search(before):  # a second shell reads this word, and expands it
            inner, is_in_inner_program = _references(_unquoted(word, source))
            index = len(PLACEHOLDER.findall(source[word.start_byte : at].decode()))
            if not inner or index >= len(inner):
                return None, False
            reference = shlex.quote(inner[index])
            is_in_program |= is_in_inner_program
        closing, opening = _QUOTES[node.type]
        references.append(closing + reference + opening)
    return tuple(references), is_in_program


def _word_around(node: "Node", source: bytes) -> tuple["Node", str]:
    """The whole argument that the node is part of, and its command's text before that."""
    while node.parent and node.parent.type in _WITHIN_A_WORD:
        node = node.parent
    return node, source[(node.parent or node).start_byte : node.start_byte].decode()


def _unquoted(word: "Node", source: bytes) -> str:
    try:
        return " ".join(shlex.split(source[word.start_byte : word.end_byte].decode()))
    except ValueError:
        return ""
