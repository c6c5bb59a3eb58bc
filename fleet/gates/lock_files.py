"""Makes a lock file again when both sides of a merge have changed it.

Git's merge of a lock file can be stale even when it is clean. So the file's own tool has the last
word. It starts from the landed version, and keeps every version that still fits the manifests.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace

from board.cards import Work
from fleet.formatting import listed, one_line
from fleet.gates.checks import Checks
from fleet.git.blobs import read_blob, with_files
from fleet.git.bounded_dict import BoundedDict
from fleet.git.repository import Merge, Repository
from fleet.workspaces import Failure, Workspace, in_clean_checkout
from fleet.workspaces.lock_tools import Pin, lost_pins, pins_in, tool_for


@dataclass(frozen=True, slots=True)
class _Lock:
    path: str
    # What the tool starts from.
    start: bytes
    base: set[Pin]
    theirs: set[Pin]
    own: set[Pin]

    def lost_in(self, content: bytes) -> list[Pin]:
        return lost_pins(self.base, self.theirs, self.own, pins_in(self.path, content))


@dataclass(frozen=True)
class LockFiles:
    checks: Checks
    # Whether to run no tool, and assume that each would succeed.
    is_preview: bool = False
    # By the tree that the tools started from, so that a tree that was checked ahead comes again.
    _trees: BoundedDict[str] = field(default_factory=BoundedDict)

    async def remade(self, work: Work, onto: str, merge: Merge) -> Merge:
        """The merge, with its lock files made again. One that cannot be is a conflict.

        The tools run as `setup` does, so the work's manifests must have been approved.
        """
        repository = self.checks.repository
        if not (locks := await _changed_by_both(repository, work, onto, merge)):
            return merge
        paths = [lock.path for lock in locks]
        others = [path for path in merge.conflicts if path not in paths]
        if not merge.clean and (others or not merge.conflicts):
            return replace(merge, conflicts=others)
        tree = await _with_starts(repository, merge.tree, locks)
        if self.is_preview:
            return Merge(tree)
        if result := self._trees.get(tree) or await self._run_tools(tree, onto, locks):
            self._trees[tree] = result
            return Merge(result)
        await self.checks.rule_out_outage(onto)
        return replace(merge, clean=False, conflicts=paths)

    async def _run_tools(self, tree: str, onto: str, locks: Sequence[_Lock]) -> str | None:
        """The tree that they leave. None if one fails, or moves a version that should stay."""
        checks, repository = self.checks, self.checks.repository

        async def run(workspace: Workspace) -> str | None:
            files: dict[str, bytes] = {}
            for lock in locks:
                written = await checks.runs.remake_lock(workspace, lock.path)
                if isinstance(written, Failure) or lock.lost_in(written.get(lock.path, lock.start)):
                    return None
                files |= written
            return await with_files(repository, tree, files)

        commit = await repository.commit(tree, [onto], "Make the lock files again")
        return await in_clean_checkout(checks.workspaces, commit, run)


async def set_aside(repository: Repository, work: Work, onto: str, merge: Merge) -> Merge:
    """The merge for a card's worktree, where no tool may run before the manifests are approved.

    Its lock files are listed as conflicts, and have no markers. `CardSetup` makes them again.
    """
    if not (locks := await _changed_by_both(repository, work, onto, merge)):
        return merge
    paths = [lock.path for lock in locks]
    others = [note for note in merge.notes if not note.endswith(tuple(f" {p}" for p in paths))]
    return Merge(
        await _with_starts(repository, merge.tree, locks),
        clean=False,
        conflicts=list(dict.fromkeys([*merge.conflicts, *paths])),
        notes=[*map(_note_on, locks), *others],
    )


def _note_on(lock: _Lock) -> str:
    note = f"Do not edit {lock.path}: fleet makes it again from the manifests."
    if not (lost := lock.lost_in(lock.start)):
        return note
    versions = listed([one_line(f"{name} {version}", 120) for name, version in lost])
    return f"{note} It no longer has your {versions}. Require in a manifest what your task needs."


async def _with_starts(repository: Repository, tree: str, locks: Iterable[_Lock]) -> str:
    return await with_files(repository, tree, {lock.path: lock.start for lock in locks})


async def _changed_by_both(
    repository: Repository, work: Work, onto: str, merge: Merge
) -> Sequence[_Lock]:
    """A file that one side has deleted or moved is left to git."""
    locks = []
    for path in filter(tool_for, await repository.files(work) if work.base != onto else ()):
        base, theirs, own, merged = [
            await read_blob(repository.git, f"{tree}:{path}")
            for tree in (work.base, onto, work.head, merge.tree)
        ]
        if theirs and own and theirs not in (base, own):
            lock = _Lock(path, theirs, *(pins_in(path, each) for each in (base, theirs, own)))
            # An upgrade that no manifest asks for is written nowhere but in the lock file.
            keeps_upgrades = lock.lost_in(theirs) and path not in merge.conflicts
            locks.append(replace(lock, start=merged) if keeps_upgrades else lock)
    return locks
