"""Keeps an agent's stash on its card's branch, so that it outlasts the worktree.

A checkpoint at which the stash has changed says so in a trailer. That names its second parent,
whose one file is an archive of the stash's log and of the objects that the agent's git has made.
A command may have put anything there, so fleet only copies those bytes, and never interprets them.
"""

import asyncio
import os
import re
import shutil
import stat
import tarfile
import tempfile
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import IO

from board.cards import Work
from fleet.git.repository import Repository

_LOG = "logs/refs/stash"
_PART = re.compile(rf"{_LOG}|objects/([0-9a-f]{{2}}/[0-9a-f]+|pack/pack-[0-9a-f]+\.(pack|idx))")
_ARCHIVE = "stash.tar"
_KEY = "Fleet-Stash: "
_TRAILER = re.compile(rf"^{_KEY}(?:none|([0-9a-f]{{40,}}))$", re.MULTILINE)


def stamp(git_dir: Path) -> str | None:
    """Changes whenever the stash does. None if it is empty."""
    with suppress(OSError):
        if (log := (git_dir / _LOG).lstat()).st_size:
            return f"{log.st_ino} {log.st_size} {log.st_ctime_ns}"
    return None


def was_used(git_dir: Path) -> bool:
    """Whether there may have been a stash. Git leaves the log's folder behind."""
    return os.access((git_dir / _LOG).parent, os.F_OK)


def trailer(kept: str | None) -> str:
    return f"{_KEY}{kept or 'none'}"


async def find(repository: Repository, work: Work) -> str | None:
    """The commit that holds the stash as of the work's head, unless the stash is empty."""
    commit, message = work.head, ""
    # For as far back as this process has made the commits, git need not be asked.
    while not _TRAILER.search(message) and commit != work.base:
        if not (made := repository.made.get(commit)):
            selection = ("-1", "--first-parent", f"--grep=^{_KEY}", commit, f"^{work.base}")
            message = "".join(each.message for each in await repository.log(*selection))
            break
        commit, message = made
    return found[1] if (found := _TRAILER.search(message)) else None


async def keep(repository: Repository, git_dir: Path, parent: str) -> str:
    """Make a commit that holds the stash of this git directory."""
    with tempfile.NamedTemporaryFile(prefix="fleet-") as archive:
        await asyncio.to_thread(_pack, git_dir, archive)
        blob = await repository.git("hash-object", "-w", "--no-filters", archive.name)
    tree = await repository.git("mktree", stdin=f"100644 blob {blob}\t{_ARCHIVE}\n")
    return await repository.commit(tree, [parent], "Keep the agent's stash")


async def restore(repository: Repository, kept: str, git_dir: Path) -> None:
    """Put the stash into a new git directory, which no command has touched yet."""
    with tempfile.TemporaryFile() as archive:
        await repository.git.copy_output(archive, "cat-file", "blob", f"{kept}:{_ARCHIVE}")
        await asyncio.to_thread(_unpack, archive, git_dir)


def _pack(git_dir: Path, archive: IO[bytes]) -> None:
    with tarfile.open(fileobj=archive, mode="w") as tar:
        for name, file in _parts(git_dir):
            entry = tarfile.TarInfo(name)
            entry.size = os.fstat(file.fileno()).st_size
            tar.addfile(entry, file)
    archive.flush()


def _parts(git_dir: Path) -> Iterator[tuple[str, IO[bytes]]]:
    """Follows no symlink, which could lead to a file that the sandbox hides."""
    for folder, inner, names, descriptor in os.fwalk(git_dir):
        if Path(folder).parent.parent == git_dir:
            inner.clear()  # no part lies deeper
        for name in sorted(names):
            if not _PART.fullmatch(path := str(Path(folder, name).relative_to(git_dir))):
                continue
            try:
                opened = os.open(name, os.O_NOFOLLOW | os.O_NONBLOCK, dir_fd=descriptor)
            except OSError:
                continue
            with os.fdopen(opened, "rb") as file:
                if stat.S_ISREG(os.fstat(opened).st_mode):
                    yield path, file


def _unpack(archive: IO[bytes], git_dir: Path) -> None:
    archive.seek(0)
    with tarfile.open(fileobj=archive, mode="r:") as tar:
        for entry in tar:
            if (
                _PART.fullmatch(entry.name)
                and entry.isfile()
                and (source := tar.extractfile(entry))
            ):
                (git_dir / entry.name).parent.mkdir(parents=True, exist_ok=True)
                with (git_dir / entry.name).open("wb") as target:
                    shutil.copyfileobj(source, target)
    with suppress(FileNotFoundError, IndexError):
        newest = (git_dir / _LOG).read_bytes().splitlines()[-1].split()[1]
        (git_dir / "refs/stash").write_bytes(newest + b"\n")
