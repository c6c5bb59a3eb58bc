"""A stand-in git directory for a worktree's commands.

It has the objects, the tags and the bases. The real one also holds the board, credentials in its
config, hooks, and the user's other branches and stash. Commands may change the stand-in as they
like, because fleet's git never reads it: a card's work is its files.
"""

import json
import os
import re
import shutil
from collections.abc import AsyncIterator, Iterable, Mapping, Sequence
from contextlib import asynccontextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from fleet import folders
from fleet.git import kept_stash
from fleet.git.command import zero_separated
from fleet.git.repository import Repository
from fleet.git.worktree import Worktree

_COPIED_SETTINGS = r"core\.(symlinks|autocrlf|eol|sparsecheckout(cone)?)"
_IDENTITY = "[user]\nname = fleet\nemail = fleet@localhost\n"
_LFS = '[filter "lfs"]\nprocess = git-lfs filter-process\nrequired = true\n'
# This tells git that objects may be missing. With no address, it cannot download them.
_PARTIAL = '[remote "origin"]\npromisor = true\n'
# `git as-staged COMMAND` runs a command that sees the card's work as staged, as a pre-commit hook
# expects. It gets a copy of the stand-in, with HEAD at `start`.
_AS_STAGED = (
    '!f() { copy=$(mktemp -d) && cp -R "$(git rev-parse --absolute-git-dir)/." "$copy" && '
    'git rev-parse start >"$copy/HEAD" && export GIT_DIR="$copy" GIT_WORK_TREE="$PWD" && '
    '%s && "$@"; }; f'
)


@dataclass(frozen=True)
class ViewSource:
    """What all the stand-ins of a repository have in common."""

    config: str
    tags: Mapping[str, str]
    ignore_rules: bytes
    # The repository's object folder, followed by its alternates.
    stores: Sequence[Path]
    lfs_store: Path
    # Filters such as git-crypt's. They cannot run in a stand-in, which has no keys.
    foreign_filters: Sequence[str]
    is_sparse: bool

    @classmethod
    async def of(cls, repository: Repository) -> Self:
        settings = await repository.settings()
        copied, smudges = settings.like(_COPIED_SETTINGS), settings.checkout_filters
        core = "".join(f"{name[5:]} = {on}\n" for name, on in copied.items() if on.isalnum())
        filters = {name[7:].rpartition(".")[0] for name, run in smudges.items() if run != "cat"}
        config = settings.for_borrower + core + _IDENTITY
        config += _LFS if "lfs" in filters else ""
        config += _PARTIAL if settings.is_partial else ""
        counts = await repository.git("count-objects", "-v")
        alternates = map(Path, re.findall(r"^alternate: (.+)$", counts, re.MULTILINE))
        lfs = repository.git_dir / (settings.path("lfs.storage") or "lfs")
        return cls(
            config,
            await repository.refs("refs/tags"),
            repository.ignore_rules(settings),
            ((repository.git_dir / "objects").resolve(), *alternates),
            (lfs / "objects").resolve(),
            sorted(filters - {"lfs"}),
            settings.is_sparse,
        )


@dataclass(frozen=True)
class GitView:
    source: ViewSource
    worktree: Worktree
    # The commit that the card's work began on.
    start: str
    bases: Mapping[str, str]
    # Paths that fleet has put in the worktree, and that `git status` should not list.
    brought_in: Iterable[str]

    @property
    def path(self) -> Path:
        return stand_in_for(self.worktree)

    @property
    def mounts(self) -> dict[Path, Path]:
        """Maps each path that the stand-in borrows objects from to the real one."""
        return self._links | {store: store for store in self.source.stores[1:]}

    @property
    def has_stash(self) -> bool:
        return kept_stash.stamp(self.path) is not None

    async def install(self, head: str) -> None:
        """HEAD is at `start`, so the card's work shows as changes that are not yet committed."""
        for link, store in self._links.items():
            if not link.is_symlink():
                link.parent.mkdir(exist_ok=True)
                link.symlink_to(store)
        await self._create(self.start, is_checked_out=head == self.start, stage="git add -A")
        folders.remove(self.worktree.path / ".git")
        (self.worktree.path / ".git").write_bytes(os.fsencode(f"gitdir: {self.path}\n"))

    @asynccontextmanager
    async def committed(self, head: str) -> AsyncIterator[None]:
        """For a check: a new stand-in at `head`, whatever the agent has done to its own."""
        aside = self.path.with_name("agents-git")
        folders.remove(aside)
        self.path.rename(aside)
        try:
            await self._create(head, is_checked_out=True, stage="true")
            yield
        finally:
            folders.remove(self.path)
            aside.rename(self.path)

    @property
    def _links(self) -> dict[Path, Path]:
        # git-lfs looks for lfs/objects next to each alternate.
        folder, source = self.worktree.path.parent, self.source
        return {folder / "objects": source.stores[0], folder / "lfs/objects": source.lfs_store}

    async def _create(self, head: str, *, is_checked_out: bool, stage: str) -> None:
        view, source, worktree = self.path, self.source, self.worktree
        folders.remove(view)
        for name in ("refs", "info", "objects/info"):
            (view / name).mkdir(parents=True)
        disk = "".join(f"{name[5:]} = {on}\n" for name, on in worktree.disk_settings.items())
        alias = f"[alias]\nas-staged = {json.dumps(_AS_STAGED % stage)}\n"
        refs = sorted({**source.tags, **self.bases}.items())
        texts = {
            "HEAD": f"{head}\n",
            "refs/start": f"{self.start}\n",
            "packed-refs": "".join(f"{target} {ref}\n" for ref, target in refs),
            "config": f"{source.config}[core]\n{disk}{alias}",
            # An alternate, not a symlink: a `git gc` here must not prune the real objects.
            "objects/info/alternates": f"{view.with_name('objects')}\n",
            "info/exclude": "\n".join(
                [os.fsdecode(source.ignore_rules), *map(_ignore_rule, self.brought_in), ""]
            ),
        }
        for name, text in texts.items():
            (view / name).write_bytes(os.fsencode(text))
        for file, name in (
            (worktree.repository.git_dir / "shallow", "shallow"),
            (worktree.entry / "info/sparse-checkout", "info/sparse-checkout"),
            (worktree.entry / "index", "index"),
        ):
            if file.exists():
                shutil.copy2(file, view / name)
        git = worktree.git.with_env(GIT_INDEX_FILE=str(view / "index"))
        if not is_checked_out:
            await git("read-tree", "--reset", head)
        if filtered := [f":(attr:filter={name})" for name in source.foreign_filters]:
            # Otherwise `git restore` would write the encrypted form over such a file.
            paths = zero_separated(await git.fields("ls-files", "-z", "--", *filtered))
            await git("update-index", "--skip-worktree", "-z", "--stdin", stdin=paths)


def stand_in_for(worktree: Worktree) -> Path:
    return worktree.path.with_name("git")


def _ignore_rule(path: str) -> str:
    return "/" + re.sub(r"[\\*?\[ ]", r"\\\g<0>", path)
