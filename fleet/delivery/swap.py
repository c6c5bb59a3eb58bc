"""Exchanges files of the checkout for new ones by renaming them, and can take that back.

A rename needs no room and cannot stop half way, so no file is ever cut short. A file is only
ever moved while it has the content that is recorded for it, so no edit is lost.
"""

import hashlib
import json
import os
import shutil
import stat
from collections.abc import Collection, Iterable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import msgspec

from board.cards import Work
from board.errors import Refused
from board.store.disk import flush
from mcp_servers.atomic_write import write_atomically


@dataclass(frozen=True, slots=True)
class Exchange:
    path: str
    # The digest of the file before and after. None where there is no file.
    old: str | None
    new: str | None


@dataclass(frozen=True)
class Swap:
    checkout: Path
    # Holds the record, the new files in `new/` until they go in, and the old ones in `old/`.
    folder: Path
    work: Work
    exchanges: list[Exchange]

    @classmethod
    def load(cls, checkout: Path, folder: Path) -> Self | None:
        """None if there is no record, and so no file has been moved."""
        with suppress(FileNotFoundError, ValueError, msgspec.ValidationError):
            stored = json.loads((folder / "swap.json").read_bytes())
            return cls(checkout, folder, *msgspec.convert(stored, tuple[Work, list[Exchange]]))
        return None

    def apply(self) -> None:
        self._record()
        # Deletions go first: they may make way for a folder, or for a name in another case.
        for each in sorted(self.exchanges, key=lambda each: each.new is not None):
            file, new, old = self._places(each)
            if each.old:
                if digest(self.checkout, each.path) != each.old:
                    raise self._in_the_way(each.path)
                _move(file, old)
            if each.new:
                self._make_way(each.path)
                _move(new, file)
        self._flush_folders(self.checkout)

    def undo(self, keep: Collection[str]) -> None:
        """Put the old files back, except at `keep`. This can be stopped, and repeated."""
        for each in sorted(self.exchanges, key=lambda each: each.new is None):
            if each.path in keep:
                continue
            file, new, old = self._places(each)
            if each.new and not os.path.lexists(new):
                if digest(self.checkout, each.path) != each.new:
                    continue  # it has been edited or deleted since
                _move(file, new)
                self._prune(file.parent)
            if os.path.lexists(old):
                with suppress(Refused):
                    self._make_way(each.path)
                    _move(old, file)
        self._flush_folders(self.checkout)

    def mirror_submodules(self) -> None:
        """Git keeps an empty folder for each submodule that is not initialised."""
        for each in self.exchanges:
            file, new, _ = self._places(each)
            with suppress(OSError):
                if _is_plain(self.checkout, each.path) and new.is_dir():
                    file.mkdir(parents=True)
                elif _is_plain(self.checkout, each.path) and not (each.old or each.new):
                    file.rmdir()

    def remove_empty_folders(self) -> None:
        for each in self.exchanges:
            if _is_plain(self.checkout, each.path):
                self._prune((self.checkout / each.path).parent)

    def forget(self) -> None:
        """The record goes first. With only part of the folder left, it would mislead `undo`."""
        (self.folder / "swap.json").unlink()

    def _record(self) -> None:
        """All that `undo` needs is on the disk before the first file moves."""
        (self.folder / "old").mkdir()
        new = (self._places(each)[1] for each in self.exchanges if each.new)
        flush(*(file for file in new if not file.is_symlink()))
        self._flush_folders(self.folder / "new")
        record = json.dumps(msgspec.to_builtins([self.work, self.exchanges]))
        write_atomically(file := self.folder / "swap.json", record.encode())
        flush(file, self.folder, self.folder.parent)

    def _places(self, each: Exchange) -> tuple[Path, Path, Path]:
        name = hashlib.sha256(os.fsencode(each.path)).hexdigest()
        return (
            self.checkout / each.path,
            self.folder / "new" / each.path,
            self.folder / "old" / name,
        )

    def _make_way(self, path: str) -> None:
        """Only empty folders give way. Git would also delete ignored files."""
        file = self.checkout / path
        if not _is_plain(self.checkout, path):
            raise self._in_the_way(path)
        for folder, _, _ in os.walk(file, topdown=False) if not file.is_symlink() else ():
            with suppress(OSError):
                Path(folder).rmdir()
        if os.path.lexists(file):
            raise self._in_the_way(path)
        try:
            file.parent.mkdir(parents=True, exist_ok=True)
        except (FileExistsError, NotADirectoryError):
            raise self._in_the_way(path) from None

    def _prune(self, folder: Path) -> None:
        with suppress(OSError):
            while folder not in (self.checkout, Path.cwd()):
                folder.rmdir()
                folder = folder.parent

    def _flush_folders(self, root: Path) -> None:
        flush(*_folders_of(root, (each.path for each in self.exchanges)), self.folder / "old")

    def _in_the_way(self, path: str) -> Refused:
        return Refused(
            f"Delivering {path} would overwrite something of yours in {self.checkout}.",
            "Nothing was changed. Move that away, then run `fleet deliver` again.",
        )


def digest(root: Path, path: str) -> str | None:
    """Tells a file or a symlink by its content and its mode. None for anything else."""
    file = root / path
    if not (_is_plain(root, path) and os.path.lexists(file)):
        return None
    if stat.S_ISLNK(mode := file.lstat().st_mode):
        return f"link {file.readlink()}"
    if not stat.S_ISREG(mode):
        return None
    with file.open("rb") as stream:
        return f"{mode & stat.S_IXUSR:o} {hashlib.file_digest(stream, 'sha256').hexdigest()}"


def _is_plain(root: Path, path: str) -> bool:
    """Whether no symlink leads to the path."""
    return not any((root / folder).is_symlink() for folder in Path(path).parents[:-1])


def _folders_of(root: Path, paths: Iterable[str]) -> set[Path]:
    return {root / folder for path in paths for folder in Path(path).parents}


def _move(source: Path, target: Path) -> None:
    """Into a folder that is mounted from another disk, this has to copy."""
    try:
        shutil.move(source, target)
    except OSError:
        if os.path.lexists(source):
            target.unlink(missing_ok=True)
        raise
