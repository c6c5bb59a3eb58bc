"""Tells which commits of a stack have reached the base, by a merge, a squash or a rebase.

A commit is delivered once the base's history has had its identity or its changes. The history is
searched and not only the tip, so a person's later edit or revert stands. The number of git commands
is linear in the commits on both sides.
"""

from collections.abc import Iterator, Sequence

from board.cards import Work
from fleet.git.patch import Patch
from fleet.git.repository import Commit, Repository


def identities_in(commits: Sequence[Commit]) -> set[str]:
    """Every identity that these commits carry. A squash carries many."""
    return {identity for commit in commits for identity in (commit.id, *commit.changes)}


async def delivered_among(
    repository: Repository, stack: Sequence[Commit], arrivals: Sequence[Commit]
) -> set[str]:
    """The ids of the stack's commits that `arrivals`, the base's new commits, have delivered."""
    known = identities_in(arrivals)
    found = {commit.id for commit in stack if commit.identity in known}
    if not arrivals or len(found) == len(stack):
        return found
    suspects = await _suspects(repository, [c for c in stack if c.id not in found], arrivals)
    for position, commit in reversed(list(enumerate(stack))):
        if not (arrival := suspects.get(commit.id)):
            continue
        # In a squash, later commits may have rewritten what earlier ones did. Only the sum shows.
        if await _includes(repository, arrival, Work(stack[0].parent, commit.id)):
            return found | {each.id for each in stack[: position + 1]}
        if position and await _includes(repository, arrival, commit.work):
            found.add(commit.id)
    return found


async def undelivered(repository: Repository, tip: str, base_tip: str) -> list[Commit]:
    """The commits of `tip` whose work the base has never had, oldest first."""
    stack = await repository.commits_of(Work(base_tip, tip))
    arrivals = await repository.log(base_tip, f"^{tip}") if stack else []
    delivered = await delivered_among(repository, stack, arrivals)
    return [commit for commit in stack if commit.id not in delivered]


async def _suspects(
    repository: Repository, stack: Sequence[Commit], arrivals: Sequence[Commit]
) -> dict[str, str]:
    """For each commit whose changed lines all turn up in the arrivals, the one that has the last.

    This is only a cheap filter, since the same line may have been added somewhere else.
    """
    files = await repository.files_of([*stack, *arrivals])
    ours = {path for commit in stack for path in files[commit.id]}
    relevant = [commit for commit in arrivals if commit.parent and ours & files[commit.id]]
    first_seen: dict[int, int] = {}
    for position, arrival in enumerate(relevant):
        for line, _ in _changed_lines(await Patch.of(repository, arrival.work)):
            first_seen.setdefault(line, position)
    theirs = {path for arrival in relevant for path in files[arrival.id]}
    suspects, undoable = {}, set[int]()
    for commit in (each for each in stack if theirs & files[each.id]):
        lines = dict(_changed_lines(await Patch.of(repository, commit.work)))
        # A squash shows nothing of a change that only takes back an earlier one of the stack.
        needed = lines.keys() - undoable
        undoable.update(lines.values())
        if needed and needed <= first_seen.keys():
            suspects[commit.id] = relevant[max(first_seen[line] for line in needed)].id
    return suspects


def _changed_lines(patch: Patch) -> Iterator[tuple[int, int]]:
    """A hash of each added or removed line, with the hash that its opposite would have."""
    for file in patch.files:
        yield hash(file.path), 0
        for lines, is_added in ((file.added, True), (file.removed, False)):
            for line in lines:
                yield hash((file.path, line, is_added)), hash((file.path, line, not is_added))


async def _includes(repository: Repository, commit: str, work: Work) -> bool:
    """Whether applying the work to the commit would change nothing."""
    merge = await repository.apply(work, commit)
    return merge.clean and merge.tree == await repository.tree_of(commit)
