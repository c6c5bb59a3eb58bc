"""The worktree that `fleet open` gives a person. Fleet reads it, and never overwrites edits."""

import shutil
import tempfile
from dataclasses import dataclass, replace
from pathlib import Path

from board.cards import Card, Work
from fleet.git.card_branch import CardBranch
from fleet.git.worktree import Worktree
from fleet.project import Project

# A ref for each open worktree: the state of its files that the card's branch already includes.
TAKEN = "refs/fleet/opened"


@dataclass(frozen=True)
class UserWorktree:
    worktree: Worktree

    @classmethod
    def of(cls, project: Project, card: Card) -> "UserWorktree":
        # The serial keeps a removed card's edits away from a new card with the same id.
        return cls(
            Worktree(project.repository, project.home / "open" / f"card-{card.serial}-{card.id}")
        )

    @classmethod
    def all(cls, project: Project) -> list["UserWorktree"]:
        return [cls(Worktree(project.repository, path)) for path in project.home.glob("open/*")]

    @property
    def _ref(self) -> str:
        return f"{TAKEN}/{self.worktree.path.name}"

    async def show(self, commit: str) -> Path:
        """Check out the commit there, unless there are edits that the card does not have yet."""
        repository, path = self.worktree.repository, self.worktree.path
        if not await self._taken():
            await self.worktree.remove()
            await Worktree.add(repository, path, commit)
        elif await self.edits():
            return path
        else:
            await self.worktree.snapshot()  # once tracked, the files that they added can go
        await self.worktree.fill(commit)
        await repository.set_ref(self._ref, commit)
        return path

    async def edits(self) -> Work | None:
        """The person's changes, committed or not, that the card does not have yet."""
        repository = self.worktree.repository
        if not (taken := await self._taken()):
            return None
        tree = await self._snapshot()
        if tree == await repository.tree_of(taken):
            return None
        return Work(taken, await repository.commit(tree, [taken], "A person's edits"))

    async def preview(self, work: Work) -> Work:
        """The work with the edits in it. A clash between the two shows as conflict markers."""
        return await self._onto(work, edits) if (edits := await self.edits()) else work

    async def take_into(self, branch: CardBranch, work: Work, edits: Work) -> Work:
        joined = await self._onto(work, edits)
        await branch.repository.set_ref(branch.ref, joined.head, expected=work.head)
        await branch.repository.set_ref(self._ref, edits.head)
        return joined

    async def is_spare(self) -> bool:
        return bool(await self._taken()) and not await self.edits()

    async def remove(self) -> None:
        taken = await self.worktree.repository.resolve(self._ref)
        await self.worktree.remove()
        if taken:
            await self.worktree.repository.delete_ref(self._ref, taken)

    async def _onto(self, work: Work, edits: Work) -> Work:
        repository = self.worktree.repository
        tree = (await repository.apply(edits, work.head)).tree
        return Work(work.base, await repository.commit(tree, [work.head], "Take a person's edits"))

    async def _taken(self) -> str | None:
        exists = self.worktree.path.is_dir() and (self.worktree.entry / "index").is_file()
        return await self.worktree.repository.resolve(self._ref) if exists else None

    async def _snapshot(self) -> str:
        with tempfile.TemporaryDirectory() as scratch:
            index = Path(shutil.copy2(self.worktree.entry / "index", scratch))
            return await replace(self.worktree, index=index).snapshot()
