"""One process's worktrees. They are recycled, so there are never more than were in use at once.

pools/POOL/lock                  held by the process that owns the pool
pools/POOL/repository            a link to the git directory that the pool belongs to
pools/POOL/N/fleet-POOL-N/       a worktree
pools/POOL/N/…                   its lease, stand-in git directory, temp and home folders
"""

import asyncio
import itertools
import re
import secrets
import shutil
import time
from collections import defaultdict
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from dataclasses import replace
from datetime import timedelta
from pathlib import Path
from typing import Self

from filelock import FileLock, Timeout

from board.concurrency import CORES, uninterruptible
from board.errors import FleetError
from fleet import folders
from fleet.git.command import GitError
from fleet.git.worktree import Worktree, probe_disk
from fleet.project import Project
from fleet.workspaces import temp_folders, trash
from fleet.workspaces.lease import DamagedLease, Lease, drop_lease, has_lease

_ENTRY = re.compile(r"fleet-(?P<pool>[0-9a-f]{8})-(?P<slot>\d+)")


class WorktreePool:
    def __init__(self, project: Project, folder: Path) -> None:
        self._project = project
        self.folder = folder
        self._disk_settings = probe_disk(folder / "lock")
        self._numbers = itertools.count()
        self._free: defaultdict[str, list[Worktree]] = defaultdict(list)
        # If all were checked out at once, the first card would start as late as the last.
        self._checking_out = asyncio.Semaphore(CORES)

    @classmethod
    @asynccontextmanager
    async def open(cls, project: Project) -> AsyncIterator[Self]:
        folder = project.make_home() / "pools" / secrets.token_hex(4)
        with _lock(folder):
            try:
                (folder / "repository").symlink_to(project.git_dir)
                yield cls(project, folder)
            finally:
                with suppress(FleetError, OSError):  # on a full disk, the next run cleans up
                    await uninterruptible(_clear(project, folder))

    async def take(self, kind: str, commit: str, branch: str | None) -> Worktree:
        """A worktree with exactly this commit's files, never used for another kind of work."""
        async with self._checking_out:
            return await self._take(kind, commit, branch)

    def release(self, kind: str, worktree: Worktree) -> None:
        self._free[kind].append(worktree)

    async def _take(self, kind: str, commit: str, branch: str | None) -> Worktree:
        while self._free[kind]:
            worktree = self._free[kind].pop()
            try:
                await worktree.fill(commit, branch, clean=True)
                return worktree
            except GitError:  # its last user left something that git cannot clean
                await _discard(worktree)
        slot = next(self._numbers)
        path = self.folder / str(slot) / f"fleet-{self.folder.name}-{slot}"
        worktree = await Worktree.add(self._project.repository, path, commit)
        worktree = replace(worktree, disk_settings=self._disk_settings)
        await worktree.fill(commit, branch)
        return worktree


async def clear_abandoned(project: Project) -> list[str]:
    """Commit what dead processes left in their worktrees, and remove those. Returns notices."""
    pools = {folder.name: folder for folder in project.home.glob("pools/*")}
    for entry in project.git_dir.glob("worktrees/fleet-*"):
        if found := _ENTRY.fullmatch(entry.name):
            name = found["pool"]
            folder = _registered_pool(project, entry.name, name) or project.home / "pools" / name
            pools.setdefault(name, folder)
    notices = []
    for folder in pools.values():
        with suppress(Timeout), _lock(folder):
            notices += await _clear(project, folder)
    return notices


def clear_external_homes(project: Project, unused_for: timedelta = timedelta(days=7)) -> None:
    """Remove unused homes. An external agent that loses its session is told what was done."""
    for home in project.external_homes.glob("*"):
        if time.time() - home.stat().st_mtime >= unused_for.total_seconds():
            folders.remove(home)


async def rescue(project: Project, worktree: Worktree) -> Path:
    """Move files that git could not commit to a folder that fleet never cleans."""
    kept = project.make_home() / "rescued" / worktree.path.name
    kept.parent.mkdir(exist_ok=True)
    shutil.move(worktree.path, kept)
    folders.remove(kept / ".git")
    await _discard(worktree)
    return kept


def _registered_pool(project: Project, entry: str, name: str) -> Path | None:
    """The pool's folder by git's records, which outlast a change of the project's home."""
    worktree = Worktree.registered(project.repository, entry)
    if not (worktree and worktree.path.match(f"pools/{name}/*/*") and worktree.path.is_dir()):
        return None
    pool = worktree.path.parents[1]
    owner = (pool / "repository").resolve()
    is_copy = owner != project.git_dir and (owner / "worktrees" / entry).exists()
    return None if is_copy else pool


def _lock(pool: Path) -> FileLock:
    pool.mkdir(parents=True, exist_ok=True)
    return FileLock(pool / "lock", blocking=False, thread_local=False)


async def _clear(project: Project, pool: Path) -> list[str]:
    notices = []
    for entry in list(project.git_dir.glob(f"worktrees/fleet-{pool.name}-*")):
        path = pool / entry.name.rpartition("-")[2] / entry.name
        worktree = Worktree(project.repository, path, disk_settings=probe_disk(pool / "lock"))
        for lock in entry.glob("*.lock"):
            lock.unlink(missing_ok=True)
        try:
            if lease := await Lease.load(worktree):
                await lease.commit()
        except (GitError, DamagedLease) as error:
            notices.append(f"{error}\nThe files are kept in {await rescue(project, worktree)}.")
        drop_lease(worktree)
        async with project.repository.worktree_lock:
            trash.put(project, entry)
    for path in list(pool.glob("*/fleet-*")):
        if has_lease(worktree := Worktree(project.repository, path)):
            kept = await rescue(project, worktree)
            notices.append(f"Git no longer lists a stopped run's worktree. It is kept in {kept}.")
    temp_folders.remove_all(pool)
    trash.put(project, pool)
    await trash.empty(project)
    return notices


async def _discard(worktree: Worktree) -> None:
    await worktree.remove()
    folders.remove(worktree.path.parent)
