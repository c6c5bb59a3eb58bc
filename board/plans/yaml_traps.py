"""Finds text that YAML reads differently from how it was typed."""

import re
import shlex
from collections.abc import Sequence

import yaml

from board.plans.document import PlanError
from board.plans.omissions import Omissions

_FIX = "Put single quotes around it, or write `|` in its place and the text on the next line."
_SHELL_TEST = re.compile(r"\[\s+(-\w\s|[^,]*\s(-(eq|ne|lt|le|gt|ge)|!?==?)\s)")


def check_reading(
    event: yaml.ScalarEvent | yaml.CollectionStartEvent,
    lines: Sequence[str],
    is_check: bool,
    omissions: Omissions,
) -> None:
    """Raises if the value would lose its meaning. A value that only may have is reported."""
    start, end = event.start_mark, event.end_mark
    if not (start and end and end.line < len(lines)):
        return
    line = start.line + 1
    if event.tag and not event.tag.startswith("tag:yaml.org"):
        raise PlanError(line, "YAML takes the `!` here for a tag, and would drop it.", _FIX)
    if not isinstance(event, yaml.ScalarEvent):
        if is_check and _SHELL_TEST.match(lines[start.line], start.column):
            raise PlanError(line, "YAML takes the `[ … ]` of this check for a list.", _FIX)
        return
    is_plain = not event.style and bool(event.value)
    comment = re.compile(r"\s+#(\S?)").match(lines[end.line], end.column) if is_plain else None
    if is_check and (problem := _problem_in_check(event, is_cut=bool(comment))):
        raise PlanError(line, f"YAML would change this check: {problem}.", _FIX)
    if comment and comment[1]:
        omissions.add("Lines whose text from ` #` on is a YAML comment", str(line))
    if is_check and is_plain and end.line > start.line:
        omissions.add("Checks whose lines YAML joins into one command, at the lines", str(line))


def _problem_in_check(event: yaml.ScalarEvent, *, is_cut: bool) -> str | None:
    if event.style == '"' and re.search(r"[\a\b\v\f]", event.value):
        return "between double quotes, a backslash starts an escape"
    if event.value.startswith("-"):
        return "inside [ ], a comma starts another check"
    try:
        shlex.split(event.value if is_cut else "")
    except ValueError:
        return "it ends at ` #`, which starts a comment"
    return None
