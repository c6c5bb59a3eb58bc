"""Puts findings and comments on the lines of a diff."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from itertools import takewhile
from typing import Generic, Self, TypeVar

from board.evidence import Finding, Severity
from fleet.git.numbered_diff import DiffLine, NumberedDiff
from mcp_servers.text import encodable

_Note = TypeVar("_Note")


@dataclass(frozen=True, slots=True)
class Comment:
    path: str
    line: int
    # Whether the card removed the line, whose number is then the one that it had.
    removed: bool
    code: str
    text: str
    # The lines before and after, which tell it from others with the same code.
    above: str = ""
    below: str = ""
    time: float = 0

    @classmethod
    def on(cls, diff: NumberedDiff, index: int, text: str = "") -> Self:
        line = diff.lines[index]
        place = line.file.path, line.number, line.kind == "-", line.text
        return cls(*place, text, *_neighbours(diff, index))

    @property
    def place(self) -> tuple[str, int, bool, str]:
        """Where it was written. This identifies it, wherever its line has gone since."""
        return self.path, self.line, self.removed, self.code

    def __str__(self) -> str:
        place = f"{self.path}:{self.line}{' (a line that you removed)' if self.removed else ''}"
        return encodable(f"{place}\n> {self.code}\n{self.text}")


@dataclass(frozen=True, slots=True)
class Placed(Generic[_Note]):
    note: _Note
    # Its line, or its file's heading if the diff lacks the line. None if it lacks the file too.
    index: int | None


@dataclass(frozen=True, slots=True)
class Edit:
    """Lines of a test, as they were and as they are."""

    # Empty for the finding's own place.
    place: str
    old: list[str]
    new: list[str]


def ranked(findings: Iterable[Finding]) -> list[Finding]:
    """The gravest first."""
    return sorted(findings, key=lambda each: -list(Severity).index(each.severity))


def place_findings(diff: NumberedDiff, findings: Iterable[Finding]) -> list[Placed[Finding]]:
    def index_of(finding: Finding) -> int | None:
        lines = _lines_of(diff, finding.path)
        on_it = (i for i, line in lines if line.number == finding.line and line.kind != "-")
        return next(on_it, lines[0][0] if lines else None)

    return [Placed(each, index_of(each)) for each in ranked(findings)]


def edits_of(finding: Finding) -> list[Edit]:
    """Its `diff`, to be shown side by side."""
    edits = [Edit("", [], [])]
    for line in finding.diff.split("\n") if finding.diff else ():
        if line.startswith(("- ", "+ ")):
            (edits[-1].old if line[0] == "-" else edits[-1].new).append(line[2:])
        else:
            edits.append(Edit(line, [], []))
    return [each for each in edits if each.old or each.new]


def place_comments(diff: NumberedDiff, comments: Iterable[Comment]) -> list[Placed[Comment]]:
    """Each follows its line. Of equal lines, it takes the nearest with the same neighbours."""

    def index_of(comment: Comment) -> int | None:
        def distance(index: int) -> tuple[int, int]:
            above, below = _neighbours(diff, index)
            strangers = (above != comment.above) + (below != comment.below)
            is_known = bool(comment.above or comment.below)
            return strangers * is_known, abs(diff.lines[index].number - comment.line)

        lines = _lines_of(diff, comment.path)
        same = [
            index
            for index, line in lines
            if line.is_code
            and (line.kind == "-") == comment.removed
            and line.text.strip() == comment.code.strip()
        ]
        return min(same, key=distance, default=lines[0][0] if lines else None)

    return [Placed(each, index_of(each)) for each in comments]


def followed(diff: NumberedDiff, placed: Placed[Comment]) -> Comment:
    """The comment, with the number that its line has now."""
    number = placed.index is not None and diff.lines[placed.index].number
    return replace(placed.note, line=number or placed.note.line)


def _lines_of(diff: NumberedDiff, path: str | None) -> list[tuple[int, DiffLine]]:
    """A file's heading and lines, with their indexes."""
    if not (file := next((each for each in diff.files if each.path == path), None)):
        return []
    rest = ((index, diff.lines[index]) for index in range(file.first_line, len(diff.lines)))
    return list(takewhile(lambda pair: pair[1].file is file, rest))


def _neighbours(diff: NumberedDiff, index: int) -> tuple[str, str]:
    def text(at: int) -> str:
        is_code = at < len(diff.lines) and diff.lines[at].is_code
        return diff.lines[at].text.strip() if is_code else ""

    return text(index - 1), text(index + 1)
