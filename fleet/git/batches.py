"""Commits and compares any number of things with a few git processes.

A process for each card would take many seconds on a large group, often with the board locked.
"""

import os
import tempfile
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from board.cards import Work
from fleet.git.repository import Repository
from fleet.os_errors import translated_os_errors

# What `commit_all` starts for any number of drafts. Fewer are quicker one by one.
_PROCESSES_TO_COMMIT = 3


@dataclass(frozen=True, slots=True)
class Draft:
    """A commit for fleet's own use, which is yet to be made."""

    tree: str
    parents: Sequence[str]
    message: str


async def commit_all(repository: Repository, drafts: Sequence[Draft]) -> list[str]:
    """Make the commits, unsigned."""
    if len(drafts) > _PROCESSES_TO_COMMIT:
        names = list({name for each in drafts for name in (each.tree, *each.parents)})
        hashes = dict(zip(names, await repository.objects.ids(names), strict=True))
        if all(hashes.values()):  # otherwise `git commit-tree` says which is missing
            return await _write(repository, drafts, hashes)
    return [await repository.commit(each.tree, each.parents, each.message) for each in drafts]


async def _write(
    repository: Repository, drafts: Sequence[Draft], hashes: Mapping[str, object]
) -> list[str]:
    who = await repository.committer_now()
    with translated_os_errors(), tempfile.TemporaryDirectory(prefix="fleet-") as folder:
        files = [Path(folder, str(number)) for number in range(len(drafts))]
        for file, draft in zip(files, drafts, strict=True):
            lines = [f"tree {hashes[draft.tree]}", *(f"parent {hashes[p]}" for p in draft.parents)]
            lines += [f"author {who}", f"committer {who}", "", draft.message, ""]
            file.write_bytes(os.fsencode("\n".join(lines)))
        command = ("hash-object", "-w", "-t", "commit", "--stdin-paths")
        return (await repository.git(*command, stdin="".join(f"{f}\n" for f in files))).split()


async def same_diffs(
    repository: Repository, pairs: Collection[tuple[Work, Work]]
) -> set[tuple[Work, Work]]:
    """The pairs in which both works take the same files from the same content to the same."""
    works = {work for pair in pairs for work in pair}
    raw = await _diffs(repository, works, "--raw", "--ignore-submodules=none")
    return {(one, other) for one, other in pairs if one in raw and raw[one] == raw.get(other)}


async def lines_added(repository: Repository, works: Collection[Work]) -> dict[Work, int]:
    """How many lines of text each work adds, for those that git still has."""
    diffs = await _diffs(repository, set(works), "--numstat", "-M")
    counts = {work: [line.partition("\t")[0] for line in diffs[work]] for work in diffs}
    return {work: sum(int(n) for n in counts[work] if n.isdigit()) for work in counts}


async def _diffs(
    repository: Repository, works: Collection[Work], *options: str
) -> dict[Work, list[str]]:
    """A line for each file that each work changes. A work that git no longer has is left out."""
    ends = list({commit for work in works for commit in (work.base, work.head)})
    there = set(await repository.objects.ids(f"{each}^{{commit}}" for each in ends))
    diffs: dict[Work, list[str]] = {w: [] for w in works if w.base in there and w.head in there}
    if diffs:
        asked = "".join(f"{work.head} {work.base}\n" for work in diffs)
        output = await repository.git(
            "diff-tree", "--stdin", "--always", "-r", *options, stdin=asked
        )
        # A line with a hash starts each diff. Git quotes a path that has a tab or a newline.
        following, diff = iter(diffs.values()), list[str]()
        for line in output.split("\n"):
            if "\t" in line:
                diff.append(line)
            else:
                diff = next(following)
    return diffs
