"""A stand-in git directory for a worktree's commands.

It has HEAD, the index, the tags and the objects, which is enough for `status`, `diff` and `log`.
The real one also holds the board, credentials in its config, hooks, and the user's branches and
stash. Even without a sandbox, an agent's git commands change only the stand-in.
"""

import json
import os
import shutil
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from board.cards import Work
from fleet import folders
from fleet.git.repository import Repository
from fleet.git.worktree import Worktree

# `git as-staged COMMAND` runs a command that sees the card's work as staged, as a pre-commit hook
# expects. It gets a copy of the stand-in, which it may write to, with HEAD at `start`.
_AS_STAGED = (
    '!f() { view=$(git rev-parse --absolute-git-dir) && copy=$(mktemp -d) && cp -R "$view/." '
    '"$copy" && echo "$view/objects" >"$copy/objects/info/alternates" && git rev-parse start '
    '>"$copy/HEAD" && GIT_DIR="$copy" GIT_WORK_TREE="$PWD" "$@"; }; f'
)


@dataclass(frozen=True)
class GitView:
    config: str
    tags: Mapping[str, str]
    # The repository's object folder, followed by its alternates.
    stores: tuple[Path, ...]

    @classmethod
    async def of(cls, repository: Repository) -> Self:
        config = await repository.bare_config()
        for name in ("filemode", "symlinks", "ignorecase", "autocrlf"):
            if (value := await repository.setting(f"core.{name}")) and value.isalpha():
                config += f"{name} = {value}\n"
        config += f"[alias]\nas-staged = {json.dumps(_AS_STAGED)}\n"
        tags = await repository.refs("refs/tags")
        counts = (await repository.git("count-objects", "-v")).splitlines()
        alternates = [
            Path(line.removeprefix("alternate: "))
            for line in counts
            if line.startswith("alternate: ")
        ]
        return cls(config, tags, ((repository.git_dir / "objects").resolve(), *alternates))

    def mounts(self, worktree: Worktree) -> dict[Path, Path]:
        folder = worktree.path.parent
        own, *alternates = self.stores
        return {
            folder / "git": folder / "git",
            folder / "objects": own,
            **{s: s for s in alternates},
        }

    def install(self, worktree: Worktree, work: Work) -> None:
        """Create the stand-in next to the worktree, and point the worktree's `.git` to it."""
        folder = worktree.path.parent
        view = folder / "git"
        folders.remove(view)
        for name in ("refs", "info", "objects/info"):
            (view / name).mkdir(parents=True)
        # An alternate, not a symlink: a `git gc` in the stand-in must not prune the real objects.
        (view / "objects/info/alternates").write_text("../../objects\n")
        if not (folder / "objects").exists():
            (folder / "objects").symlink_to(self.stores[0])
        (view / "config").write_text(self.config)
        packed = "".join(f"{target} {ref}\n" for ref, target in self.tags.items())
        (view / "packed-refs").write_bytes(os.fsencode(packed))
        for name in ("shallow", "info/exclude"):
            if (source := worktree.repository.git_dir / name).exists():
                shutil.copy(source, view / name)
        # Each turn is committed, so an agent needs `git diff start` to see its changes.
        (view / "refs/start").write_text(f"{work.base}\n")
        self.update(worktree, work.head)
        folders.remove(worktree.path / ".git")
        (worktree.path / ".git").write_bytes(os.fsencode(f"gitdir: {view}\n"))

    def update(self, worktree: Worktree, head: str) -> None:
        view = worktree.path.with_name("git")
        (view / "HEAD").write_text(f"{head}\n")
        shutil.copy2(worktree.entry / "index", view / "index")
