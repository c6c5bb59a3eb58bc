"""A Markdown checklist. Each open item is a card, and what is indented under it is its body."""

import re
import textwrap

from board.plans.document import PlanError, Table

ITEM = re.compile(
    r"^[^\S\n]*(?:[-*+•]|\d+[.)])[^\S\n]*\[(?P<tick>[^\S\n]*|[xX✓])\](?!\()(?P<title>.*)", re.M
)
_FENCE = re.compile(r"\s*(`{3,}(?=[^`]*$)|~{3,})")
_COMMENT = re.compile(r"^<!--.*?-->", re.DOTALL | re.MULTILINE)


def read_checklist(text: str) -> list[Table]:
    items = _items(_without_comments(text))
    if not items:
        raise PlanError(None, "It has no checklist item.", "Write each card as `- [ ] Its title`.")
    return [
        Table.at(
            line, title=item["title"].strip(), body=textwrap.dedent("\n".join(body)).strip("\n")
        )
        for line, item, body in items
        if not item["tick"].strip()
    ]


def _without_comments(text: str) -> str:
    """Lines keep their numbers."""
    # Past the last `-->`, each `<!--` would have the rest of the text searched again.
    head, end, tail = text.rpartition("-->")
    return _COMMENT.sub(lambda found: "\n" * found[0].count("\n"), head + end) + tail


def _items(text: str) -> list[tuple[int, re.Match[str], list[str]]]:
    """Each item, with its line number and the lines of its body."""
    items: list[tuple[int, re.Match[str], list[str]]] = []
    depth: int | None = None
    fence, fence_line = "", 0
    for number, line in enumerate(text.split("\n"), start=1):
        indent = len(line.expandtabs(4)) - len(line.expandtabs(4).lstrip())
        if fence:
            if line.strip().startswith(fence) and not line.strip().strip(fence[0]):
                fence = ""
        elif depth is not None and (indent > depth or not line.strip()):
            items[-1][2].append(line.rstrip())
        elif item := ITEM.match(line):
            items.append((number, item, []))
            depth = indent
        else:
            depth = None
            if opening := _FENCE.match(line):
                fence, fence_line = opening[1], number
    if fence:
        raise PlanError(fence_line, "This code block is never closed.", f"End it with {fence}.")
    return items
