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

from board.errors import InvalidInput
from fleet.git.card_branch import BRANCHES, FORKS
from fleet.git.worktree import Worktree
from fleet.text_files import read_text
from mcp_servers.atomic_write import write_atomically

_ALWAYS = "always"
_MAX_REF_CHARS = 4096
_MAX_BYTES = 100_000_000  # it lists every file that `setup` made and git does not ignore


class DamagedLease(InvalidInput):
    """Without the lease, fleet cannot tell where the worktree's files belong."""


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

    @classmethod
    async def load(cls, worktree: Worktree) -> Self | None:
        if not (has_lease(worktree) and worktree.entry.exists() and worktree.path.exists()):
            return None
        branch, excluded = _read(_file(worktree))
        head = await worktree.repository.resolve(branch)
        return cls(worktree, branch, head, excluded) if head else None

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
        tree = await self.worktree.git("write-tree") if changed else None
        if not tree or tree == await repository.tree_of(self.head):
            self.index_matches_head = True
            return None
        message = f"Checkpoint of {self.branch.removeprefix('refs/heads/')}"
        commit = await repository.commit(tree, [self.head], message)
        await repository.set_ref(self.branch, commit, expected=self.head)
        self.head, self.index_matches_head = commit, True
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
