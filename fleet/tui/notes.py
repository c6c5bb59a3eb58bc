"""Findings and comments, as lines of a given width."""

from collections.abc import Iterator, Sequence
from itertools import zip_longest

from textual.content import Content

from board.evidence import Finding
from fleet.tui import styles
from fleet.views.reading.notes import Comment, Edit, edits_of


def mark_of(finding: Finding) -> tuple[str, str]:
    """Its sign, and its style."""
    return (styles.FLAG, styles.NEEDS_YOU) if finding.is_doubt else ("•", "")


def of_finding(finding: Finding, width: int, *, with_place: bool) -> list[Content]:
    mark, style = mark_of(finding)
    lines = bulleted(mark, finding.heading if with_place else finding.text, width, style)
    for edit in edits_of(finding):
        lines += bulleted(" ", edit.place, width, styles.MUTED) if edit.place else []
        lines += (Content("  ") + line for line in _old_and_new(edit, width - 2))
    if finding.repeat:
        lines += bulleted("$", finding.repeat, width, styles.MUTED)
    return lines


def of_comment(comment: Comment, width: int, *, with_place: bool) -> list[Content]:
    place = f"{comment.path}:{comment.line}: " if with_place else ""
    return bulleted("»", place + comment.text, width, f"bold {styles.NEEDS_YOU}")


def bulleted(mark: str, text: str, width: int, style: str = "") -> list[Content]:
    """The text wrapped, and indented to clear the mark."""
    lines = styles.text(text, style).wrap(max(width - 2, 10))
    starts = [styles.text(f"{mark} ", style), *[Content("  ")] * (len(lines) - 1)]
    return [start + line for start, line in zip(starts, lines, strict=False)]


def _old_and_new(edit: Edit, width: int) -> Iterator[Content]:
    """Side by side, unless a line would then have to be wrapped."""
    half = width // 2
    old, new = _signed("-", edit.old, width, styles.BAD), _signed("+", edit.new, width, styles.GOOD)
    if old and new and all(line.cell_length < half for line in old + new):
        for left, right in zip_longest(old, new, fillvalue=Content()):
            yield left.truncate(half, pad=True) + right
    else:
        yield from old + new


def _signed(sign: str, code: Sequence[str], width: int, style: str) -> list[Content]:
    return [line.rstrip() for each in code for line in bulleted(sign, each, width, style)]
