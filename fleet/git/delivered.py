"""Tells which commits of a stack have reached the base, by a merge, a squash or a rebase.

A commit is delivered once the base's history has had its identity or its changes. The history is
searched and not only the tip, so a person's later edit or revert stands. The number of git commands
is linear in the commits on both sides.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import chain, islice

from board.cards import Work
from fleet.git.patch import Patch
from fleet.git.repository import Commit, Repository

# A commit can change millions of lines. This many are enough to tell where it may have arrived.
_SAMPLE_LINES = 5_000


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
        arrival = suspects.get(commit.id)
        if not (arrival and await includes(repository, arrival, commit.work)):
            continue
        found.add(commit.id)
        # In a squash, later commits may have rewritten what earlier ones did. Only the sum shows.
        if position and await includes(repository, arrival, Work(stack[0].parent, commit.id)):
            return found | {each.id for each in stack[:position]}
    return found


async def undelivered(repository: Repository, tip: str, base_tip: str) -> list[Commit]:
    """The commits of `tip` whose work the base has never had, oldest first."""
    stack = await repository.commits_of(Work(base_tip, tip))
    arrivals = await repository.log(base_tip, f"^{tip}") if stack else []
    delivered = await delivered_among(repository, stack, arrivals)
    return [commit for commit in stack if commit.id not in delivered]


async def mostly_absent(
    repository: Repository, commits: Sequence[Commit], arrivals: Sequence[Commit]
) -> list[Commit]:
    """The commits of whose files the arrivals lack any, or of whose lines they lack most."""
    files = await repository.files_of([*commits, *arrivals])
    touched = {path for arrival in arrivals for path in files[arrival.id]}
    samples = await _sample_lines(repository, [c for c in commits if files[c.id] <= touched])
    ours = {path for commit in samples for path in files[commit]}
    # Every sample has its paths, which say nothing here.
    lines = {commit: sample - set(map(hash, files[commit])) for commit, sample in samples.items()}
    unseen = set[int]().union(*lines.values())
    for arrival in arrivals:
        if ours & files[arrival.id]:
            work = Work(arrival.parent or await repository.git("mktree"), arrival.id)
            unseen.difference_update(_changed_lines(await Patch.of(repository, work)))
    there = {commit for commit, own in lines.items() if 2 * len(own & unseen) <= len(own)}
    return [commit for commit in commits if commit.id not in there]


async def _suspects(
    repository: Repository, stack: Sequence[Commit], arrivals: Sequence[Commit]
) -> dict[str, str]:
    """For each commit whose sampled lines all turn up in the arrivals, the one that has the last.

    This is only a cheap filter, since the same line may have been added somewhere else.
    """
    files = await repository.files_of([*stack, *arrivals])
    ours = {path for commit in stack for path in files[commit.id]}
    relevant = [commit for commit in arrivals if commit.parent and ours & files[commit.id]]
    theirs = {path for arrival in relevant for path in files[arrival.id]}
    samples = await _sample_lines(repository, [c for c in stack if theirs & files[c.id]])
    unseen = {line for sample in samples.values() for line in sample}
    first_seen: dict[int, int] = {}
    for position, arrival in enumerate(relevant):
        patch = await Patch.of(repository, arrival.work)
        found = unseen.intersection(chain(map(hash, patch.paths), _changed_lines(patch)))
        first_seen |= dict.fromkeys(found, position)
        unseen -= found
    return {
        commit: relevant[max(first_seen[line] for line in sample)].id
        for commit, sample in samples.items()
        if sample and unseen.isdisjoint(sample)
    }


async def _sample_lines(repository: Repository, stack: Sequence[Commit]) -> dict[str, set[int]]:
    """For each commit, hashes of its paths and of its first changed lines.

    A line that only takes back an earlier commit's change is left out, since no squash shows it.
    """
    samples: dict[str, set[int]] = {}
    later: defaultdict[int, list[set[int]]] = defaultdict(list)
    for commit in reversed(stack):
        patch = await Patch.of(repository, commit.work)
        for line in _changed_lines(patch, reverse=True) if later else ():
            for sample in later.pop(line, ()):
                sample.remove(line)
        samples[commit.id] = sample = set(islice(_changed_lines(patch), _SAMPLE_LINES))
        for line in sample:
            later[line].append(sample)
        sample.update(map(hash, patch.paths))
    return samples


def _changed_lines(patch: Patch, *, reverse: bool = False) -> Iterator[int]:
    """A hash of each added or removed line. With `reverse`, of those of the opposite patch."""
    for file in patch.files:
        path = file.path
        yield from (hash((path, line, not reverse)) for line in file.lines("+"))
        yield from (hash((path, line, reverse)) for line in file.lines("-"))


async def includes(repository: Repository, commit: str, work: Work) -> bool:
    """Whether applying the work to the commit would change nothing."""
    merge = await repository.apply(work, commit, checked=True)
    return merge.clean and merge.tree == await repository.tree_of(commit)
