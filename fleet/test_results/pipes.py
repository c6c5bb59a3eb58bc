"""Keeps a filter from hiding a check's failure, as in `pytest | tail`. No I/O.

`set -o pipefail` would fail `prog --bad 2>&1 | grep -q usage`, where grep is the judge. So a
pipeline gets the exit code of its last command that does more than show text.
"""

import re
from collections.abc import Iterator

from tree_sitter import Node

from mcp_servers.languages import language_of

_SHOWS_TEXT = re.compile(
    rb"(\S*/)?(tail|head|tee|cat|less|more|sort|uniq|cut|tr|fold|nl|ts|sed|xcpretty|tap-\w+"
    rb"|grep -[A-Za-z]*v(?<!qv)(?!\w*q))\b.*",
    re.DOTALL,
)
# A command that `head` has cut short ends with this, which says nothing of its result.
_SIGPIPE = 141


def unmasked(command: str) -> str:
    if "|" not in command or "<<" in command or "PIPESTATUS" in command:
        return command
    source, bash = command.encode(), language_of(".sh")
    assert bash
    if (root := bash.parse(source)).has_error:
        return command
    for pipeline, judge in reversed(list(_masking(root))):
        start, end = pipeline.start_byte, pipeline.end_byte
        verdict = f"; (code=${{PIPESTATUS[{judge}]}}; exit $((code == {_SIGPIPE} ? 0 : code))); }}"
        source = b"".join(
            [source[:start], b"{ ", source[start:end], verdict.encode(), source[end:]]
        )
    return source.decode()


def _masking(node: Node) -> Iterator[tuple[Node, int]]:
    """Each pipeline that ends in filters, with the place of its judge."""
    if node.type == "pipeline":
        stages = list(_stages(node))
        judges = [n for n, each in enumerate(stages) if not _SHOWS_TEXT.fullmatch(each.text or b"")]
        is_negated = (node.text or b"").startswith(b"!")
        if judges and judges[-1] < len(stages) - 1 and not is_negated:
            yield node, judges[-1] - len(stages)
    elif node.type not in ("command", "command_substitution", "test_command"):
        for child in node.children:
            yield from _masking(child)


def _stages(pipeline: Node) -> Iterator[Node]:
    for child in pipeline.named_children:
        yield from _stages(child) if child.type == "pipeline" else [child]
