"""A lease records which branch a worktree's changes belong to, and which files not to commit.

It stays on disk while the worktree may hold uncommitted work, so that the next run can commit
that work after a crash.
"""

import json
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path, PurePosixPath
from typing import Self

import msgspec
import psutil

from board.cards import Work
from board.errors import InvalidInput
from fleet.git import kept_stash
from fleet.git.card_branch import BRANCHES, FORKS
from fleet.git.worktree import Worktree
from fleet.text_files import read_text
from fleet.workspaces.git_view import stand_in_for
from mcp_servers.atomic_write import write_atomically

_ALWAYS = "always"
_UNKNOWN = "unknown"  # equal to no stamp
_MAX_REF_CHARS = 4096
_MAX_BYTES = 100_000_000  # it lists every file that `setup` made and git does not ignore


class DamagedLease(InvalidInput):
    """Fleet cannot tell where the worktree's files belong, or whether they are whole."""


@dataclass
class Lease:
    worktree: Worktree
    branch: str
    head: str
    # Paths that the agent did not write. `_ALWAYS` means never commit the path. Any other value
    # is the file's stamp, and the file is committed once its stamp changes.
    excluded: dict[str, str] = field(default_factory=dict)
    # Whether the index is known to match `head`.
    index_matches_head: bool = False
    # The stamp of the agent's stash as `head` has it. None if it has none.
    stash: str | None = None

    @classmethod
    async def load(cls, worktree: Worktree) -> Self | None:
        if not (has_lease(worktree) and worktree.entry.exists() and worktree.path.exists()):
            return None
        branch, excluded = _read(_file(worktree))
        if _file(worktree).stat().st_mtime < psutil.boot_time():
            # Its files were never flushed, so any of them may have been emptied.
            raise DamagedLease(
                f"The machine went down during work on {branch.removeprefix('refs/heads/')}, "
                "which goes on from its last whole turn."
            )
        if not (head := await worktree.repository.resolve(branch)):
            return None
        may_have_changed = kept_stash.was_used(stand_in_for(worktree))
        return cls(worktree, branch, head, excluded, stash=_UNKNOWN if may_have_changed else None)

    async def restore_stash(self, start: str) -> None:
        repository, stand_in = self.worktree.repository, stand_in_for(self.worktree)
        if kept := await kept_stash.find(repository, Work(start, self.head)):
            await kept_stash.restore(repository, kept, stand_in)
            self.stash = kept_stash.stamp(stand_in) or _UNKNOWN

    def write(self) -> None:
        write_atomically(_file(self.worktree), json.dumps([self.branch, self.excluded]).encode())

    def drop(self) -> None:
        drop_lease(self.worktree)

    def never_commit(self, paths: Iterable[str]) -> None:
        self.excluded |= dict.fromkeys(paths, _ALWAYS)

    def skip_until_changed(self, paths: Iterable[str]) -> None:
        self.excluded |= {path: self._stamp(path) for path in paths if self._is_work(path)}

    async def commit(self) -> str | None:
        repository = self.worktree.repository
        matched, self.index_matches_head = self.index_matches_head, False
        changed = await self.worktree.stage_changes(self._is_work) or not matched
        before = await repository.tree_of(self.head) if changed else None
        tree = await self.worktree.git("write-tree") if changed else None
        stash = kept_stash.stamp(stand_in := stand_in_for(self.worktree))
        if tree == before and stash == self.stash:
            self.index_matches_head = True
            return None
        message, parents = f"Checkpoint of {self.branch.removeprefix('refs/heads/')}", [self.head]
        if stash != self.stash:
            kept = await kept_stash.keep(repository, stand_in, self.head) if stash else None
            message += f"\n\n{kept_stash.trailer(kept)}"
            parents += [kept] if kept else []
        commit = await repository.commit(tree or f"{self.head}^{{tree}}", parents, message)
        await repository.set_ref(self.branch, commit, expected=self.head)
        self.head, self.index_matches_head, self.stash = commit, True, stash
        return commit

    def is_never_committed(self, path: str) -> bool:
        path_and_parents = (path, *map(str, PurePosixPath(path).parents))
        return any(self.excluded.get(each) == _ALWAYS for each in path_and_parents)

    def _is_work(self, path: str) -> bool:
        if self.is_never_committed(path):
            return False
        return path not in self.excluded or self.excluded[path] != self._stamp(path)

    def _stamp(self, path: str) -> str:
        try:
            stat = (self.worktree.path / path).lstat()
        except OSError:
            return "gone"
        return f"{stat.st_ino} {stat.st_size} {stat.st_ctime_ns}"


def has_lease(worktree: Worktree) -> bool:
    return _file(worktree).exists()


def drop_lease(worktree: Worktree) -> None:
    _file(worktree).unlink(missing_ok=True)


def _read(file: Path) -> tuple[str, dict[str, str]]:
    with suppress(InvalidInput, ValueError, RecursionError, msgspec.ValidationError):
        # msgspec's own parser refuses the surrogates in file names that are not UTF-8.
        stored = json.loads(read_text(file, _MAX_BYTES)) if file.is_file() else None
        branch, excluded = msgspec.convert(stored, tuple[str, dict[str, str]])
        is_ours = branch.startswith((BRANCHES, FORKS))
        if is_ours and branch.isprintable() and len(branch) <= _MAX_REF_CHARS:
            return branch, excluded
    raise DamagedLease(
        f"{file} is damaged, so the last changes of a stopped run were not committed."
    )


def _file(worktree: Worktree) -> Path:
    return worktree.path.with_name("lease.json")
