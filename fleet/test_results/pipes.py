"""Keeps a filter from hiding a check's failure, as in `pytest | tail`. No I/O.

`set -o pipefail` would fail `prog --bad 2>&1 | grep -q usage`, where grep is the judge. So a
pipeline fails only with its last command that does more than show text.
"""

import re
from collections.abc import Iterator

from tree_sitter import Node

from mcp_servers.languages import language_of
from mcp_servers.sandbox.launcher import SHELL

_SHOWS_TEXT = re.compile(
    rb"(\S*/)?(tail|head|tee|cat|less|more|sort|uniq|cut|tr|fold|nl|ts|sed|xcpretty|tap-\w+"
    rb"|grep -(?!\w*q)\w*v\w*)(\s|$)"
)
# For these, finding nothing is no failure.
_SEARCHES = re.compile(rb"(git |[ef])?grep\b|rg\b")
_HEAD = re.compile(rb"head(\s|$)")
# Lets the command before `head` run to its end, unless it has none.
_DRAIN = b"; head -c 50000000 >/dev/null; }"
# Exits as the command before the filters did. 141 only says that its pipe was closed.
_VERDICT = (
    b' && (set -- "${PIPESTATUS[@]}"; while [ $(($# - 1)) -gt %d ]; do shift; done; '
    b"exit $(($1 == 141 ? 0 : $1)))"
)
# The grammar nests these in ways that the shell does not, so they are read as one row of words.
_FLAT = ("program", "list", "pipeline", "redirected_statement", "negated_command")
_BLOCKS = ("subshell", "compound_statement", "if_statement", "for_statement", "do_group")


def unmasked(command: str) -> str:
    if SHELL != "bash" or "|" not in command or "<<" in command or "PIPESTATUS" in command:
        return command
    source, bash = command.encode(), language_of(".sh")
    assert bash
    if (root := bash.parse(source)).has_error:
        return command
    insertions = [each for stages, end in _pipelines(root) for each in _insertions(stages, end)]
    for place, text in sorted(insertions, key=lambda each: each[0])[::-1]:
        source = source[:place] + text + source[place:]
    return source.decode()


def _insertions(stages: list[Node], end: int) -> Iterator[tuple[int, bytes]]:
    judges = [n for n, each in enumerate(stages) if not _SHOWS_TEXT.match(each.text or b"")]
    if not judges or _SEARCHES.match(stages[judges[-1]].text or b""):
        return
    filters = stages[judges[-1] + 1 :]
    for head in (each for each in filters if _HEAD.match(each.text or b"")):
        yield from [(head.start_byte, b"{ "), (head.end_byte, _DRAIN)]
    if filters:
        yield end, _VERDICT % len(filters)


def _pipelines(node: Node) -> Iterator[tuple[list[Node], int]]:
    """The stages of each, and where it ends. Those that only give a value are left out."""
    stages: list[Node] = []
    end, is_joined = 0, False
    for part in _parts(node):
        if part.type in ("|", "|&"):
            is_joined = True
        elif part.type.endswith("_redirect"):
            end = part.end_byte
        elif part.type != "comment":
            if not is_joined:
                yield stages, end
                stages = []
            stages, end, is_joined = [*stages, part], part.end_byte, False
            if part.type in _BLOCKS:
                yield from _pipelines(part)
    yield stages, end


def _parts(node: Node) -> Iterator[Node]:
    for child in node.children:
        yield from _parts(child) if child.type in _FLAT else [child]
