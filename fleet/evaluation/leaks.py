"""Finds a commit's change in files that agents get from outside git, such as a shared `.venv`."""

import asyncio
import hashlib
import os
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence, Set
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from typing import Self

from fleet.git.blobs import read_blob
from fleet.git.repository import Commit, Repository

_MAX_FILE_BYTES = 5_000_000
# Unrelated files may share a line or two, such as an import.
_MIN_SHARED_CHARS = 60


@dataclass(frozen=True)
class OutsideFiles:
    by_name: Mapping[str, Sequence[Path]]

    @classmethod
    def under(cls, roots: Iterable[Path]) -> Self:
        by_name = defaultdict(list)
        for file in (file for root in roots for file in _files(root)):
            by_name[file.name].append(file)
        return cls(by_name)

    async def copy_of(
        self, repository: Repository, commit: Commit, paths: Iterable[str]
    ) -> Path | None:
        """A file that is a copy of one of the paths, from this commit or a later one."""
        for path in paths:
            if namesakes := self.by_name.get(PurePosixPath(path).name):
                change = await _Change.of(repository, commit, path)
                if copy := await asyncio.to_thread(change.first_copy, namesakes):
                    return copy
        return None


@dataclass(frozen=True)
class _Change:
    """What a commit did to one file."""

    before: Set[str]
    after: Set[str]
    # The ids of the file's versions in the commit's descendants.
    later: Set[str]
    hash_name: str

    @classmethod
    async def of(cls, repository: Repository, commit: Commit, path: str) -> Self:
        before, after = [
            _lines(os.fsdecode(await read_blob(repository.git, f"{each}:{path}")))
            for each in (commit.parent, commit.id)
        ]
        log = await repository.git(
            *("rev-list", "--objects", "--no-object-names", "--missing=allow-any"),
            *("--ancestry-path", "--all", f"^{commit.id}", "--", f":(literal){path}"),
        )
        return cls(before, after, set(log.split()), (await repository.settings()).hash_name)

    def first_copy(self, files: Iterable[Path]) -> Path | None:
        return next((file for file in files if self._is_in(_read(file))), None)

    def _is_in(self, content: bytes) -> bool:
        lines = _lines(os.fsdecode(content))
        if _size(lines) < _MIN_SHARED_CHARS or lines == self.before:
            return False
        blob = hashlib.new(self.hash_name, b"blob %d\0%s" % (len(content), content))
        return blob.hexdigest() in self.later or self._resembles(lines)

    def _resembles(self, lines: Set[str]) -> bool:
        """Whether the lines have half of the file and of the change, as a later version would."""
        added, shared = self.after - self.before, _size(lines & self.after)
        is_same_file = shared >= max(_size(self.after) / 2, _MIN_SHARED_CHARS)
        return is_same_file and _size(lines & added) > _size(added) / 2


def _size(lines: Iterable[str]) -> int:
    return sum(map(len, lines))


def _files(root: Path) -> Iterator[Path]:
    if root.is_file():
        yield root
    for folder, _, names in os.walk(root):
        yield from (Path(folder, name) for name in names)


def _read(file: Path) -> bytes:
    with suppress(OSError):
        if file.is_file() and file.stat().st_size <= _MAX_FILE_BYTES:
            return file.read_bytes()
    return b""


def _lines(text: str) -> set[str]:
    return set(map(str.strip, text.splitlines()))
