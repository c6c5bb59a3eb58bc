"""The worktree that `fleet open` gives a person. Fleet reads it, and never overwrites edits."""

import itertools
import json
import shutil
import tempfile
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path

from board.cards import Card, Work
from board.store.disk import flush
from fleet.git import submodules
from fleet.git.card_branch import CardBranch
from fleet.git.worktree import Worktree
from fleet.project import Project, fleet_home
from mcp_servers.atomic_write import write_atomically

# A ref for each open worktree: the state of its files that the card's branch already includes.
TAKEN = "refs/fleet/opened"


@dataclass
class Additions:
    """What fleet has put in the worktree beyond the commit. None of it counts as an edit."""

    copies: list[str] = field(default_factory=list)
    # Where the worktree was when the paths inside the copies were written.
    root: str = ""
    # The commit that each submodule's files are from.
    submodules: dict[str, str] = field(default_factory=dict)

    def is_work(self, path: str) -> bool:
        return not f"{path}/".startswith(tuple(f"{copy}/" for copy in self.copies))


@dataclass(frozen=True)
class UserWorktree:
    project: Project
    worktree: Worktree

    @classmethod
    def of(cls, project: Project, card: Card) -> "UserWorktree":
        # The serial keeps a removed card's edits away from a new card with the same id.
        return cls(project, _find(project, f"card-{card.serial}-{card.id}"))

    @classmethod
    def all(cls, project: Project) -> list["UserWorktree"]:
        entries = project.git_dir.glob("worktrees/card-*")
        listed = (Worktree.registered(project.repository, entry.name) for entry in entries)
        names = {each.name for each in listed if each and project.has_opened(each.path, each.name)}
        names |= {path.name for path in project.home.glob("open/card-*")}
        return [cls(project, _find(project, name)) for name in sorted(names)]

    @property
    def _ref(self) -> str:
        return f"{TAKEN}/{self.worktree.name}"

    @property
    def _additions_file(self) -> Path:
        return self.project.opened_record(self.worktree.name)

    def additions(self) -> Additions:
        try:
            return Additions(**json.loads(self._additions_file.read_bytes()))
        except (FileNotFoundError, ValueError, TypeError):
            return Additions()

    def record(self, additions: Additions) -> None:
        self._additions_file.parent.mkdir(parents=True, exist_ok=True)
        write_atomically(self._additions_file, json.dumps(asdict(additions)).encode())
        # Without this record, a copied .env would count as an edit.
        flush(self._additions_file, self._additions_file.parent)

    async def show(self, commit: str) -> Path:
        """Check out the commit there, unless there are edits that the card does not have yet."""
        worktree, edits = self.worktree, await self.edits()
        if not (worktree.path.is_dir() and await self.taken()):
            worktree = await self._create(edits.head if edits else commit)
        elif not edits:
            # Once tracked, the files that they added can go.
            await worktree.snapshot(self.additions().is_work)
            await worktree.fill(commit)
        if not edits:
            await worktree.repository.set_ref(self._ref, commit)
        return worktree.path

    async def taken(self) -> str | None:
        """The state of its files that the card already has. None if it was never opened."""
        exists = self.worktree.path.is_dir() or self.worktree.entry.is_dir()
        return await self.worktree.repository.resolve(self._ref) if exists else None

    async def edits(self) -> Work | None:
        """The person's changes, committed or not, that the card does not have yet."""
        repository = self.worktree.repository
        if not (taken := await self.taken()):
            return None
        head = await repository.resolve(f"worktrees/{self.worktree.name}/HEAD") or taken
        if self.worktree.path.is_dir():
            await self.worktree.reconnect(taken)
            tree = await self._snapshot()
        else:
            tree = await self._committed(taken, head)
        before = await repository.tree_of(taken)
        if tree == before or (tree := await self._without_copies(tree)) == before:
            return None
        # With their HEAD as a parent, `_committed` can tell which commits have been taken.
        parents = list(dict.fromkeys([taken, head]))
        return Work(taken, await repository.commit(tree, parents, "A person's edits"))

    async def preview(self, work: Work) -> Work:
        """The work with the edits in it. A clash between the two shows as conflict markers."""
        return await self._onto(work, edits) if (edits := await self.edits()) else work

    async def take_into(self, branch: CardBranch, work: Work, edits: Work) -> Work:
        joined = await self._onto(work, edits)
        await branch.repository.set_ref(branch.ref, joined.head, expected=work.head)
        await branch.repository.set_ref(self._ref, edits.head)
        return joined

    async def is_spare(self) -> bool:
        if not (taken := await self.taken()) or await self.edits():
            return False
        root, repository = self.worktree.path, self.worktree.repository
        pins = await submodules.pins(repository.git, taken, root) | self.additions().submodules
        return not any([await submodules.has_own_work(root / p, pin) for p, pin in pins.items()])

    async def remove(self) -> None:
        taken = await self.worktree.repository.resolve(self._ref)
        await self.worktree.remove()
        self._additions_file.unlink(missing_ok=True)
        if taken:
            await self.worktree.repository.delete_ref(self._ref, taken)

    async def _create(self, commit: str) -> Worktree:
        """A folder that is in the way stays. It may be another repository's, with edits in it."""
        unused = _unused(self.project, self.worktree.name)
        await unused.remove()  # the old entry
        worktree = await Worktree.add(unused.repository, unused.path, commit)
        await worktree.fill(commit)
        return worktree

    async def _onto(self, work: Work, edits: Work) -> Work:
        repository = self.worktree.repository
        tree = (await repository.apply(edits, work.head)).tree
        return Work(work.base, await repository.commit(tree, [work.head], "Take a person's edits"))

    async def _snapshot(self) -> str:
        with tempfile.TemporaryDirectory() as scratch:
            index = Path(shutil.copy2(self.worktree.entry / "index", scratch))
            return await replace(self.worktree, index=index).snapshot(self.additions().is_work)

    async def _committed(self, taken: str, head: str) -> str:
        """The tree of a worktree whose folder is gone. Git still has what was committed there."""
        repository = self.worktree.repository
        fork = (await repository.git.try_run("merge-base", taken, head)).text or head
        merge = await repository.apply(Work(fork, head), taken)
        return merge.tree if merge.clean else await repository.tree_of(head)

    async def _without_copies(self, tree: str) -> str:
        """Take out the copies that a `git add` there has picked up."""
        if not (copies := self.additions().copies):
            return tree
        with tempfile.TemporaryDirectory() as scratch:
            git = self.worktree.repository.git.with_env(
                GIT_INDEX_FILE=f"{scratch}/index", GIT_LITERAL_PATHSPECS="1"
            )
            await git("read-tree", tree)
            staged = await git("ls-files", "-z", "--", *copies)
            await git("update-index", "--force-remove", "-z", "--stdin", stdin=staged)
            return await git("write-tree")


def _find(project: Project, name: str) -> Worktree:
    """Git's record of the place comes first, since it outlasts a change of the project's home."""
    if listed := Worktree.registered(project.repository, name):
        # FLEET_HOME may have been moved with all that it holds.
        paths = [listed.path, fleet_home().joinpath(*listed.path.parts[-3:])]
    else:
        paths = [project.home / "open" / name]
    found = (Worktree(project.repository, path, listed_as=name) for path in paths if path.is_dir())
    return next((each for each in found if not each.belongs_elsewhere), _unused(project, name))


def _unused(project: Project, name: str) -> Worktree:
    folders = itertools.chain(["open"], (f"open-{number}" for number in itertools.count(2)))
    paths = (project.home / folder / name for folder in folders)
    path = next(path for path in paths if not path.exists())
    return Worktree(project.repository, path, listed_as=name)
