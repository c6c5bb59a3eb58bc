"""Finds a commit's change in files that agents get from outside git, such as a shared `.venv`."""

import os
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from typing import Self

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
                before = await _lines_at(repository, commit.parent, path)
                after = await _lines_at(repository, commit.id, path)
                for file in namesakes:
                    if _has_change(_lines_in(file), before, after):
                        return file
        return None


def _has_change(lines: set[str], before: set[str], after: set[str]) -> bool:
    """Later commits may have changed the copy further, so half of each is enough."""
    added, shared = after - before, _size(lines & after)
    is_same_file = shared >= max(_size(after) / 2, _MIN_SHARED_CHARS)
    return is_same_file and _size(lines & added) > _size(added) / 2


def _size(lines: Iterable[str]) -> int:
    return sum(map(len, lines))


def _files(root: Path) -> Iterator[Path]:
    if root.is_file():
        yield root
    for folder, _, names in os.walk(root):
        yield from (Path(folder, name) for name in names)


async def _lines_at(repository: Repository, commit: str, path: str) -> set[str]:
    return _lines((await repository.git.try_run("cat-file", "blob", f"{commit}:{path}")).text)


def _lines_in(file: Path) -> set[str]:
    with suppress(OSError):
        if file.is_file() and file.stat().st_size <= _MAX_FILE_BYTES:
            return _lines(os.fsdecode(file.read_bytes()))
    return set()


def _lines(text: str) -> set[str]:
    return set(map(str.strip, text.splitlines()))
