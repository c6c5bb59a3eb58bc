"""A Markdown checklist. Each open item is a card, and what is indented under it is its body."""

import re
from collections.abc import Iterator
from textwrap import dedent

from board.plans.document import PlanError, Table
from board.plans.omissions import Omissions

ITEM = re.compile(
    r"^[^\S\n]*(?:[-*+•]|\d+[.)])[^\S\n]*\[(?P<tick>[^\S\n]*|[xX✓~/>?!-])\](?!\()(?P<title>.*)",
    re.M,
)
_FENCE = re.compile(r"\s*(`{3,}(?=[^`]*$)|~{3,})")
_COMMENT = re.compile(r"^<!--.*?-->", re.DOTALL | re.MULTILINE)


class Checkbox(Table):
    """A card that can have only a title and a body."""


def read_checklist(text: str, omissions: Omissions) -> list[Table]:
    items = _items(text, omissions)
    if not items:
        raise PlanError(None, "It has no checklist item.", "Write each card as `- [ ] Its title`.")
    cards = []
    for line, item, body in items:
        title = item["title"].strip()
        if not item["tick"].strip():
            cards.append(Checkbox.at(line, title=title, body=dedent("\n".join(body)).strip("\n")))
            continue
        is_done = item["tick"] in "xX✓"
        omissions.add("Left out, as done" if is_done else "Left out, as not marked [ ]", title)
        parts = (each for each in map(ITEM.match, body) if each and not each["tick"].strip())
        omissions.add("Left out, as parts of those", *(each["title"] for each in parts))
    return cards


def visible_lines(text: str) -> Iterator[tuple[int, str]]:
    """The lines with their numbers, less comments and the code blocks that are in no item."""
    fence, fence_line, is_in_item = "", 0, False
    for number, line in enumerate(_without_comments(text).split("\n"), start=1):
        if fence:
            if line.strip().startswith(fence) and not line.strip().strip(fence[0]):
                fence = ""
        elif is_in_item and not line[:1].strip():
            yield number, line
        elif opening := _FENCE.match(line):
            fence, fence_line, is_in_item = opening[1], number, False
            yield number, line
        else:
            is_in_item = bool(ITEM.match(line))
            yield number, line
    if fence:
        raise PlanError(fence_line, "This code block is never closed.", f"End it with {fence}.")


def _without_comments(text: str) -> str:
    """Lines keep their numbers."""
    # Past the last `-->`, each `<!--` would have the rest of the text searched again.
    head, end, tail = text.rpartition("-->")
    return _COMMENT.sub(lambda found: "\n" * found[0].count("\n"), head + end) + tail


def _items(text: str, omissions: Omissions) -> list[tuple[int, re.Match[str], list[str]]]:
    """Each item, with its line number and the lines of its body."""
    items: list[tuple[int, re.Match[str], list[str]]] = []
    depth: int | None = None
    for number, line in visible_lines(text):
        indent = len(line.expandtabs(4)) - len(line.expandtabs(4).lstrip())
        if depth is not None and (indent > depth or not line.strip()):
            items[-1][2].append(line.rstrip())
        elif item := ITEM.match(line):
            items.append((number, item, []))
            depth = indent
        elif line.strip():
            depth = None
            if not line.startswith("#"):
                omissions.add("Lines that belong to no item", str(number))
    return items
