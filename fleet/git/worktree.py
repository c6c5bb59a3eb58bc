"""A linked worktree that fleet made, driven through its own git directory alone."""

import os
import stat
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Self

from board.cards import Work
from fleet import folders
from fleet.git import sparse
from fleet.git.command import Git, zero_separated
from fleet.git.repository import Repository
from mcp_servers.atomic_write import write_atomically

# These are never committed, even in a project that forgot to ignore them.
GENERATED = {
    "__pycache__",
    ".pytest_cache",
    ".mypy_cache",
    ".ruff_cache",
    "node_modules",
    ".DS_Store",
}
# A new folder that holds one of these is a virtual environment or a cache.
_TOOL_MADE = ("pyvenv.cfg", "CACHEDIR.TAG")
_SETTINGS = {"index.sparse": "false", "core.splitIndex": "false", "core.ignoreStat": "false"}
_ADD_TRIES = 3


@dataclass(frozen=True)
class Worktree:
    repository: Repository
    # Its last part must be unique in the repository, since git names the entry after it.
    path: Path
    # Another index to use, so that a snapshot of a person's worktree stages nothing there.
    index: Path | None = None
    # The entry's name, which stays when a person runs `git worktree move`.
    listed_as: str | None = None
    # What `probe_disk` has found. Without it, the repository's own settings hold.
    disk_settings: Mapping[str, str] = field(default_factory=dict, compare=False)

    @classmethod
    async def add(cls, repository: Repository, path: Path, commit: str) -> Self:
        """Register the worktree, and leave it empty. Only registering needs the lock."""
        worktree = cls(repository, path)
        add = ("worktree", "add", "--force", "--detach", "--no-checkout", str(path), commit)
        async with repository.worktree_lock:
            for _ in range(_ADD_TRIES - 1):  # the user's own git may be in the way
                if (await repository.git.try_run(*add)).ok:
                    break
            else:
                await repository.git(*add)
        # git-crypt looks for its key in the worktree's own git directory.
        if (keys := repository.git_dir / "git-crypt").is_dir():
            (worktree.entry / keys.name).symlink_to(Path("../..", keys.name))
        return worktree

    @classmethod
    def registered(cls, repository: Repository, name: str) -> Self | None:
        """The worktree of this name, where git last saw it. Its folder may be gone."""
        link = _path_in(repository.git_dir / "worktrees" / name / "gitdir")
        return cls(repository, link.parent, listed_as=name) if link else None

    @property
    def name(self) -> str:
        return self.listed_as or self.path.name

    @property
    def entry(self) -> Path:
        return self.repository.git_dir / "worktrees" / self.name

    @cached_property
    def git(self) -> Git:
        # Naming both folders keeps whatever lies at `.git` in the worktree out of it.
        env = {"GIT_DIR": str(self.entry), "GIT_WORK_TREE": str(self.path)}
        index = {"GIT_INDEX_FILE": str(self.index)} if self.index else {}
        return Git(self.path, env | index, {**_SETTINGS, **self.disk_settings})

    @property
    def belongs_elsewhere(self) -> bool:
        """Whether another repository has it. A copy of a repository lists the same worktrees."""
        entry = _path_in(self.path / ".git", "gitdir: ")
        return entry is not None and entry != self.entry and self._is_listed_in(entry)

    async def reconnect(self, commit: str) -> None:
        """Mend the links to the repository after a move, and leave the files as they are.

        Unlike `git worktree repair`, this makes a pruned entry again, at `commit`.
        """
        if not (self.entry / "HEAD").exists():
            self.entry.mkdir(parents=True, exist_ok=True)
            write_atomically(self.entry / "commondir", b"../..\n")
            write_atomically(self.entry / "HEAD", f"{commit}\n".encode())
        if not self._is_listed_in(self.entry):
            write_atomically(self.entry / "gitdir", os.fsencode(f"{self.path}/.git\n"))
        link = self.path / ".git"
        if _path_in(link, "gitdir: ") != self.entry and not link.is_dir():
            write_atomically(link, os.fsencode(f"gitdir: {self.entry}\n"))
        if not (self.entry / "index").exists():
            await self.git("read-tree", commit)

    async def fill(self, commit: str, branch: str | None = None, *, clean: bool = False) -> None:
        """Check out the commit, on `branch` if given. With `clean`, remove all other files."""
        await self.git("read-tree", "--reset", "-u", commit)
        if clean:
            await self.git("clean", "-ffdxq")
        await (self.git("symbolic-ref", "HEAD", branch) if branch else self.detach(commit))

    async def include_changes(self, commit: str, bases: Iterable[str]) -> None:
        """In a sparse checkout, also check out what the commit has changed outside the patterns."""
        fork = await self.git.try_run("merge-base", commit, *bases)
        changed = await self.repository.files(Work(fork.text, commit)) if fork.ok else []
        if paths := (await sparse.left_out(self.git)).intersection(changed):
            options = ("--force", "--index", "--ignore-skip-worktree-bits", "-z", "--stdin")
            await self.git("checkout-index", *options, stdin=zero_separated(paths))

    async def detach(self, commit: str) -> None:
        await self.git("update-ref", "--no-deref", "HEAD", commit)

    async def changes(self) -> tuple[list[str], list[str]]:
        """The tracked paths that may differ from the index, and the new ones."""
        return await self.changed_files(), await self._new_files()

    async def changed_files(self) -> list[str]:
        return await self.git.fields("diff-files", "-z", "--name-only", "--ignore-submodules")

    async def restore(self, keep: set[str]) -> list[str]:
        """Undo the changes to tracked files, except those in `keep`. Returns the paths."""
        if paths := [path for path in await self.changed_files() if path not in keep]:
            listed = zero_separated(paths)
            await self.git("checkout-index", "--force", "--index", "-z", "--stdin", stdin=listed)
        return paths

    async def would_commit(self, path: str) -> bool:
        ignored = await self.git.try_run("check-ignore", "-q", "--", f"./{path}")
        return not ignored.ok

    async def snapshot(self, is_work: Callable[[str], bool] = lambda _: True) -> str:
        """The tree of the files as they are."""
        await self.stage_changes(is_work)
        return await self.git("write-tree")

    async def stage_changes(self, is_work: Callable[[str], bool]) -> bool:
        """Stage the changes to paths that count as work. Returns whether there were any."""
        tracked, new = await self.changes()
        paths = [path for path in (*tracked, *new) if is_work(path)]
        gone = [path for path in paths if not self._is_file(path)]
        await self._stage(gone, "--force-remove")
        # A background process may delete a file at any moment.
        await self._stage(set(paths) - set(gone), "--add", "--remove")
        return bool(paths)

    async def remove(self) -> None:
        """Delete its folders directly: `git worktree remove` refuses a half-made worktree."""
        async with self.repository.worktree_lock:
            folders.remove(self.entry)
        folders.remove(self.path)

    async def _new_files(self) -> list[str]:
        listed = await self.git.fields("ls-files", "-z", "--others", "--exclude-standard")
        parts = (path.rpartition("/") for path in listed)
        made = tuple(f"{folder}/" for folder, _, name in parts if folder and name in _TOOL_MADE)
        new = [p for p in listed if GENERATED.isdisjoint(p.split("/")) and not p.startswith(made)]
        if not (nested := [path for path in new if path.endswith("/")]):
            return new
        # After a `git init` in a subfolder, git would store a link and lose the files. It looks
        # inside only where it already tracks something, so lend each folder an entry for a moment.
        empty = await self.git("hash-object", "-w", "--stdin")
        lent = [f"{folder}.fleet-placeholder" for folder in nested]
        entries = "".join(f"100644 {empty}\t{path}\0" for path in lent)
        await self.git("update-index", "-z", "--index-info", stdin=entries)
        try:
            return await self._new_files()
        finally:
            await self._stage(lent, "--force-remove")

    async def _stage(self, paths: Iterable[str], *how: str) -> None:
        if listed := zero_separated(sorted(paths)):
            await self.git("update-index", *how, "--replace", "-z", "--stdin", stdin=listed)

    def _is_listed_in(self, entry: Path) -> bool:
        return _path_in(entry / "gitdir") == self.path / ".git"

    def _is_file(self, path: str) -> bool:
        file = self.path / path
        behind_a_link = Path(os.path.realpath(file.parent)) != file.parent
        return not behind_a_link and (file.is_symlink() or file.is_file())


def probe_disk(file: Path) -> dict[str, str]:
    """Git's settings for the disk of this spare file, whose name is in lower case.

    The repository's own describe the checkout's disk, and could hide a `chmod` or a new file.
    """
    modes = []
    with suppress(OSError):
        for mode in (0o700, 0o600):
            file.chmod(mode)
            modes.append(stat.S_IMODE(file.stat().st_mode))
    found = {
        "core.fileMode": modes == [0o700, 0o600],
        "core.ignoreCase": file.with_name(file.name.upper()).exists(),
    }
    return {name: str(is_on).lower() for name, is_on in found.items()}


def _path_in(file: Path, prefix: str = "") -> Path | None:
    """Read one of the two files by which a worktree and its entry name each other."""
    try:
        text = os.fsdecode(file.read_bytes()).removeprefix(prefix).removesuffix("\n")
        return Path(os.path.realpath(file.parent / text))
    except (OSError, ValueError):
        return None
