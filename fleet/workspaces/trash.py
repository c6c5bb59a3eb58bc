"""Deletes folders without holding up the end of a run. Some disks take a second a worktree.

A folder is first renamed into a trash folder on its own file system, where nothing refers to it.
"""

import asyncio
import secrets
import subprocess
import threading
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from fleet import folders
from fleet.project import Project

_PATIENCE_SECONDS = 0.5
# `rm` alone leaves what is in a read-only folder, such as Go's module cache.
_DELETE = 'rm -rf -- "$@" || { chmod -R u+rwx -- "$@"; rm -rf -- "$@"; }'


def put(project: Project, folder: Path) -> None:
    for trash in _trash_folders(project):
        with suppress(OSError):
            trash.mkdir(exist_ok=True)
            folder.rename(trash / secrets.token_hex(8))
            return
    folders.remove(folder)


async def empty(project: Project, seconds: float | None = _PATIENCE_SECONDS) -> None:
    """Wait for that many seconds at most. The deletion then goes on, even after fleet's exit."""
    if paths := [path for trash in _trash_folders(project) for path in trash.glob("*")]:
        deleting = threading.Thread(target=_delete, args=[paths], daemon=True)
        deleting.start()
        await asyncio.to_thread(deleting.join, seconds)


def _delete(paths: Sequence[Path]) -> None:
    quiet = subprocess.DEVNULL
    with suppress(OSError):
        argv: list[str | Path] = ["sh", "-c", _DELETE, "sh", *paths]
        subprocess.call(argv, stdin=quiet, stdout=quiet, stderr=quiet, start_new_session=True)


def _trash_folders(project: Project) -> tuple[Path, Path]:
    return project.home / "trash", project.board_folder / "trash"
