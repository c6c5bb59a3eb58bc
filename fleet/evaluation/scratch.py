"""Temporary repositories, which keep an evaluation's commits and worktrees out of the user's."""

import json
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Self

from fleet.git.command import Git
from fleet.git.repository import Repository
from fleet.project import Project


@dataclass(frozen=True)
class ScratchProject(Project):
    """The user's project, with another repository behind it. That borrows no objects.

    `checkout` is still the user's: it has the paths of `share` and `copy`, and the sandbox shows
    each worktree in its place.
    """

    _trees: set[str] = field(default_factory=set, compare=False)

    @classmethod
    async def create(cls, user: Project, folder: Path, base: str, commit: str | None) -> Self:
        """The branch `base` gets one commit, with the files of the user's `commit` or with none.

        The repository has no other object, so nothing in it can reveal what came later.
        """
        scratch = cls(user.checkout, folder / "files/.git")
        scratch.files.mkdir(parents=True)
        git, hash_name = scratch.repository.git, (await user.repository.settings()).hash_name
        await git("init", "-q", "--template=", f"--object-format={hash_name}")
        await git("config", "lfs.storage", str(user.git_dir / "lfs"))
        tree = await (scratch.copy_tree(user, commit) if commit else git("write-tree"))
        start = await scratch.repository.commit(tree, [], "Start")
        await git("checkout", "-q", "-B", base, start)
        return scratch

    @property
    def files(self) -> Path:
        """The repository's own checkout."""
        return self.git_dir.parent

    @cached_property
    def repository(self) -> Repository:
        return Repository(Git(self.files), self.git_dir)

    @cached_property
    def home(self) -> Path:
        return self.files.with_name("home")

    async def head(self) -> str:
        return await self.repository.git("rev-parse", "HEAD")

    async def copy_tree(self, source: Project, commit: str) -> str:
        """Copy the files of a commit, without the commit or its history. Returns their tree."""
        tree = await source.repository.tree_of(commit)
        if tree not in self._trees:
            # The quotes keep a colon in the path from being read as a separator.
            objects = json.dumps(str(source.git_dir / "objects"), ensure_ascii=False)
            git = self.repository.git.with_env(GIT_ALTERNATE_OBJECT_DIRECTORIES=objects)
            wanted = "".join([f"{tree}\n", *(f"^{known}\n" for known in self._trees)])
            pack = str(self.git_dir / "objects/pack/pack")
            await git("pack-objects", "-q", "--revs", "--window=0", pack, stdin=wanted)
            self._trees.add(tree)
        return tree
