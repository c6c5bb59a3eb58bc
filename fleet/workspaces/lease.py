"""A card's hold on a worktree: which branch its files belong to, and which of them are not work.

It lies on disk for as long as the files may hold work that is not committed, so that the next run
can commit it after a crash.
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
    # Each path that something other than the agent brought: `_ALWAYS`, or its stamp at that time.
    brought: dict[str, str] = field(default_factory=dict)
    # Whether the index is known to hold just what `head` does.
    is_level: bool = False

    @classmethod
    async def left_on(cls, worktree: Worktree) -> Self | None:
        if not (_file(worktree).exists() and worktree.entry.exists() and worktree.path.exists()):
            return None
        branch, brought = _read(_file(worktree))
        head = await worktree.repository.resolve(branch)
        return cls(worktree, branch, head, brought) if head else None

    def write(self) -> None:
        write_atomically(_file(self.worktree), json.dumps([self.branch, self.brought]).encode())

    def drop(self) -> None:
        _file(self.worktree).unlink(missing_ok=True)

    def never_commit(self, paths: Iterable[str]) -> None:
        self.brought |= dict.fromkeys(paths, _ALWAYS)

    def skip_until_changed(self, paths: Iterable[str]) -> None:
        self.brought |= {path: self._stamp(path) for path in paths if self._is_work(path)}

    async def commit(self) -> str | None:
        repository = self.worktree.repository
        was_level, self.is_level = self.is_level, False
        changed = await self.worktree.stage_changes(self._is_work) or not was_level
        tree = await self.worktree.git("write-tree") if changed else None
        if not tree or tree == await repository.tree_of(self.head):
            self.is_level = True
            return None
        message = f"Checkpoint of {self.branch.removeprefix('refs/heads/')}"
        commit = await repository.commit(tree, [self.head], message)
        await repository.set_ref(self.branch, commit, expected=self.head)
        self.head, self.is_level = commit, True
        return commit

    def is_barred(self, path: str) -> bool:
        lineage = (path, *map(str, PurePosixPath(path).parents))
        return any(self.brought.get(each) == _ALWAYS for each in lineage)

    def _is_work(self, path: str) -> bool:
        if self.is_barred(path):
            return False
        return path not in self.brought or self.brought[path] != self._stamp(path)

    def _stamp(self, path: str) -> str:
        try:
            stat = (self.worktree.path / path).lstat()
        except OSError:
            return "gone"
        return f"{stat.st_ino} {stat.st_size} {stat.st_ctime_ns}"


def _read(file: Path) -> tuple[str, dict[str, str]]:
    with suppress(InvalidInput, ValueError, RecursionError, msgspec.ValidationError):
        # msgspec's own parser refuses the surrogates in file names that are not UTF-8.
        stored = json.loads(read_text(file, _MAX_BYTES)) if file.is_file() else None
        branch, brought = msgspec.convert(stored, tuple[str, dict[str, str]])
        is_ours = branch.startswith((BRANCHES, FORKS))
        if is_ours and branch.isprintable() and len(branch) <= _MAX_REF_CHARS:
            return branch, brought
    raise DamagedLease(
        f"{file} is damaged, so the last changes of a stopped run were not committed."
    )


def _file(worktree: Worktree) -> Path:
    return worktree.path.with_name("lease.json")
