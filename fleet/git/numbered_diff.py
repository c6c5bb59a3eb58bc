"""A diff as one list of numbered lines, for a person to read and comment on."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import islice
from typing import Literal, Self

from board.cards import Work
from fleet.git.patch import FileChange, Patch

# Each line is an object, so there is a limit. Files past it are still listed, with their counts.
MAX_LINES = 500_000
_MAX_LINE_CHARS = 2000
_LINE_CUT = " … (cut here: `fleet diff` has the whole line)"
_FILE_CUT = "… (cut here: `fleet diff` has the rest of this file)"
_HUNK = re.compile(r"@@ -(\d+)(?:,\d+)? \+(\d+)")
_HEADER_NOTES = ("rename from", "new file", "deleted file", "old mode", "new mode")


@dataclass(frozen=True, slots=True)
class DiffFile:
    path: str
    # The index of its heading among the diff's lines.
    first_line: int
    added: int
    removed: int
    # Git's id of its new content.
    blob: str = ""


@dataclass(frozen=True, slots=True)
class DiffLine:
    # A file's heading, a note from git, or the sign of a line of code.
    kind: Literal["file", "note", "+", "-", " "]
    text: str
    file: DiffFile
    # In the old file for a removed line, and in the new file for any other line of code.
    number: int = 0

    @property
    def is_code(self) -> bool:
        return self.number > 0

    @property
    def is_hunk_heading(self) -> bool:
        return self.kind == "note" and self.text.startswith("@@")

    @property
    def is_cut(self) -> bool:
        return self.text.endswith((_LINE_CUT, _FILE_CUT))


@dataclass(frozen=True, slots=True)
class NumberedDiff:
    work: Work | None = None
    files: list[DiffFile] = field(default_factory=list)
    lines: list[DiffLine] = field(default_factory=list)

    @classmethod
    def of(cls, work: Work, patch: Patch, max_lines: int = MAX_LINES) -> Self:
        diff = cls(work)
        for change in patch.files:
            added, removed = sum(1 for _ in change.lines("+")), sum(1 for _ in change.lines("-"))
            file = DiffFile(change.path, len(diff.lines), added, removed, change.blob)
            diff.files.append(file)
            diff.lines.append(DiffLine("file", "", file))
            lines = _lines_of(change, file)
            diff.lines.extend(islice(lines, max(max_lines - len(diff.lines), 0)))
            if next(lines, None):
                diff.lines.append(DiffLine("note", _FILE_CUT, file))
        return diff


def _lines_of(change: FileChange, file: DiffFile) -> Iterator[DiffLine]:
    for section in change.sections:
        for line in section.header():
            if line.startswith("Binary files"):
                yield DiffLine("note", "a binary file", file)
            elif line.startswith(_HEADER_NOTES):
                yield DiffLine("note", line, file)
        yield from _numbered(section.hunks(), file)


def _numbered(hunks: Iterator[str], file: DiffFile) -> Iterator[DiffLine]:
    old = new = 0
    for line in hunks:
        if hunk := _HUNK.match(line):
            old, new = int(hunk[1]), int(hunk[2])
        if hunk or line.startswith("\\"):
            yield DiffLine("note", line[:_MAX_LINE_CHARS], file)
        elif line.startswith("+"):
            yield DiffLine("+", _code(line), file, new)
            new += 1
        elif line.startswith("-"):
            yield DiffLine("-", _code(line), file, old)
            old += 1
        else:
            yield DiffLine(" ", _code(line), file, new)
            old, new = old + 1, new + 1


def _code(line: str) -> str:
    code = line[1:_MAX_LINE_CHARS].removesuffix("\r")
    return code + _LINE_CUT if len(line) > _MAX_LINE_CHARS else code
