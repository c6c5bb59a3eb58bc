"""Finds what other people have changed on a branch that fleet pushed.

They may add commits, amend fleet's, rebase the branch, or merge the base into it.
"""

from collections.abc import Collection

from fleet.git.delivered import undelivered
from fleet.git.repository import Commit, Repository


async def others_work(
    repository: Repository, tip: str, pushed: str | None, base_tip: str, ours: Collection[object]
) -> list[list[Commit]]:
    """Runs of consecutive commits, oldest first. `ours` has the identities of fleet's commits."""
    known = await repository.log(pushed, f"^{base_tip}") if pushed else []
    originals, seen = {commit.identity: commit for commit in known}, {c.id for c in known}
    runs: list[list[Commit]] = []
    for commit in await undelivered(repository, tip, base_tip):
        if commit.id in seen or await _only_catches_up(repository, commit, base_tip, seen):
            continue
        if commit.identity in ours:
            original = originals.get(commit.identity)
            if original and (amendment := await _amendment(repository, original, commit)):
                runs.append([amendment])
        elif runs and runs[-1][-1].id == commit.parent:
            runs[-1].append(commit)
        else:
            runs.append([commit])
    return runs


async def _only_catches_up(
    repository: Repository, commit: Commit, base_tip: str, seen: Collection[str]
) -> bool:
    """Whether it merges in the base or fleet's own commits. What those hold is not the merger's."""
    merged = await repository.resolve(f"{commit.id}^2")
    return merged is not None and (merged in seen or await repository.contains(base_tip, merged))


async def _amendment(repository: Repository, original: Commit, rewritten: Commit) -> Commit | None:
    """A commit of what the rewritten commit changes beyond a plain rebase of the original."""
    rebased = await repository.apply(original.work, rewritten.parent)
    if rebased.tree == (tree := await repository.tree_of(rewritten.id)):
        return None
    # With the rewritten commit as an ancestor, whatever keeps the amendment keeps that too.
    before = await repository.commit(rebased.tree, [rewritten.id], "As it was pushed")
    after = await repository.commit(tree, [before], f"Amend: {rewritten.subject}")
    return (await repository.log("-1", after))[0]
