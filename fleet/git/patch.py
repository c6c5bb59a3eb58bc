"""Parses git's diff into files and their lines.

A diff can have millions of lines, so its text stays in a temporary file. A file's lines are read
from there each time that they are asked for.
"""

import asyncio
import os
import re
import weakref
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field
from tempfile import SpooledTemporaryFile
from typing import IO, Literal, Self

from board.cards import Work
from fleet.git.command import Git
from fleet.git.repository import Repository
from fleet.os_errors import translated_os_errors

HUGE_BYTES = 5_000_000
SUBMODULE_MODE = "160000"

Sign = Literal["+", "-"]

_BLOCK_BYTES = 500_000
# In a hunk every line starts with a sign, so no line of code can be taken for one of these.
_HEADING = re.compile(rb"\n(diff --git .*|@@)")
_SIGNED_LINE = {sign: re.compile(rf"\n\{sign}(.*)") for sign in "+-"}
# Git makes the markers longer where one conflict lies within another.
_MARKER = re.compile(r"(<{7,}|>{7,}|\|{7,}) \S.*|<{7}\r?|>{7}\r?")
_DIVIDER = re.compile(r"={7,8}\r?")


class _DiffText:
    """Git's output. It moves from memory to disk once it outgrows one block."""

    def __init__(self) -> None:
        self.file: IO[bytes] = SpooledTemporaryFile(_BLOCK_BYTES)  # noqa: SIM115
        weakref.finalize(self, self.file.close)

    def blocks(self, start: int, end: int) -> Iterator[bytes]:
        """Whole lines, each with a newline in front of it instead of behind it.

        A pattern that starts with a newline is searched far faster than one that starts with `^`.
        """
        while start < end:
            self.file.seek(start)
            block = self.file.read(min(_BLOCK_BYTES, end - start))
            if not block.endswith(b"\n"):
                block += self.file.readline()
            start += len(block)
            yield b"\n" + block[:-1]


@dataclass(slots=True)
class FileSection:
    """One `diff --git` section: a header, and then any hunks."""

    _text: _DiffText
    start: int
    hunks_start: int
    end: int

    def header(self) -> Iterator[str]:
        return self._lines(self.start, self.hunks_start)

    def hunks(self) -> Iterator[str]:
        """The hunks' lines as git wrote them, with their signs and their `@@` lines."""
        return self._lines(self.hunks_start, self.end)

    def lines(self, sign: Sign) -> Iterator[str]:
        for block in self._text.blocks(self.hunks_start, self.end):
            yield from _SIGNED_LINE[sign].findall(os.fsdecode(block))

    def _lines(self, start: int, end: int) -> Iterator[str]:
        for block in self._text.blocks(start, end):
            yield from os.fsdecode(block[1:]).split("\n")


@dataclass(slots=True)
class FileChange:
    # `before` is None for a file that was added, and `after` for one that was deleted.
    before: str | None
    after: str | None
    mode: str
    blob: str
    size: int = 0
    # A file that changes its type, such as to a symbolic link, has two.
    sections: list[FileSection] = field(default_factory=list)

    @property
    def path(self) -> str:
        return self.after or self.before or ""

    @property
    def paths(self) -> set[str]:
        return {path for path in (self.before, self.after) if path}

    @property
    def added(self) -> list[str]:
        return list(self.lines("+"))

    @property
    def removed(self) -> list[str]:
        return list(self.lines("-"))

    def lines(self, sign: Sign) -> Iterator[str]:
        """The added or the removed lines, without their signs, and never all in memory at once."""
        for section in self.sections:
            yield from section.lines(sign)

    def adds(self, pattern: re.Pattern[str]) -> bool:
        return any(map(pattern.fullmatch, self.lines("+")))


@dataclass(frozen=True, slots=True)
class Patch:
    files: Sequence[FileChange]

    @classmethod
    async def of(cls, repository: Repository, work: Work) -> Self:
        """The changed lines of every file, binary or not. Huge files are listed but not read."""
        git = repository.git
        files = await _list_files(git, work)
        sizes = await repository.objects.sizes(file.blob for file in files)
        for file, size in zip(files, sizes, strict=True):
            file.size = size or 0
        huge = [path for file in files if file.size > HUGE_BYTES for path in file.paths]
        pathspec = ["--", *(f":(exclude,literal){path}" for path in huge)]
        # Leaving files out can change which of the others git pairs up as renames.
        to_read = await _list_files(git, work, *pathspec) if huge else files
        await _read_sections(git, work, to_read, "-U0", "--text", *pathspec)
        sections = {file.path: file.sections for file in to_read}
        for file in files:
            file.sections = sections.get(file.path, [])
        return cls(files)

    @classmethod
    async def with_context(cls, repository: Repository, work: Work) -> Self:
        """The diff as a person reads it: with unchanged lines around, and no binary content."""
        files = await _list_files(repository.git, work)
        await _read_sections(repository.git, work, files)
        return cls(files)

    @property
    def paths(self) -> tuple[str, ...]:
        return tuple(file.path for file in self.files)

    def with_markers(self, conflicted: Collection[str]) -> list[str]:
        """The paths to which the patch adds conflict markers.

        A row of equals signs may underline a title, so it counts only in a `conflicted` file.
        """
        return [
            file.path
            for file in self.files
            if file.adds(_MARKER) or (file.path in conflicted and file.adds(_DIVIDER))
        ]


def _diff_command(work: Work) -> tuple[str, ...]:
    return "diff-tree", "-r", "-M", work.base, work.head


async def _list_files(git: Git, work: Work, *pathspec: str) -> list[FileChange]:
    """Reads git's raw listing, which has exact names. A patch's headers quote theirs."""
    if work.base == work.head:
        return []
    files, fields = [], iter(await git.fields(*_diff_command(work), "-z", *pathspec))
    for header in fields:
        _, mode, _, blob, status = header.split(" ")
        before = next(fields)
        after = next(fields) if status.startswith("R") else before
        files.append(
            FileChange(
                None if status == "A" else before, None if status == "D" else after, mode, blob
            )
        )
    return files


async def _read_sections(git: Git, work: Work, files: Sequence[FileChange], *options: str) -> None:
    if not files:
        return
    text = _DiffText()
    with translated_os_errors():
        await git.copy_output(text.file, *_diff_command(work), "-p", *options)
        await asyncio.to_thread(_find_sections, text, iter(files))


def _find_sections(text: _DiffText, files: Iterator[FileChange]) -> None:
    """Give each file its sections. They come in the same order as the files."""
    size = text.file.seek(0, os.SEEK_END)
    title, section = b"", FileSection(text, 0, 0, 0)
    for offset, heading in _headings(text, size):
        section.hunks_start = min(section.hunks_start, offset)
        if heading == b"@@":
            continue
        if heading != title:
            title, file = heading, next(files)
        section.end = offset
        section = FileSection(text, offset, hunks_start=size, end=size)
        file.sections.append(section)


def _headings(text: _DiffText, size: int) -> Iterator[tuple[int, bytes]]:
    """The offset and the start of each line that opens a section or a hunk."""
    offset = 0
    for block in text.blocks(0, size):
        yield from ((offset + match.start(), match[1]) for match in _HEADING.finditer(block))
        offset += len(block)
