"""Telling which landed commits have reached the base, by a merge, a squash or a rebase."""

from collections.abc import Sequence

from board.cards import Work
from fleet.git.card_identity import is_among
from fleet.git.repository import Commit, Repository


async def undelivered(
    repository: Repository, tip: str, base_tip: str, built_on: str | None = None
) -> list[Commit]:
    """The commits of `tip` whose work the base has never had, oldest first.

    The base's history is searched, not only its tip, so that work which a person has since edited
    or reverted still counts as delivered.
    """
    pending = await repository.log(
        "--first-parent", tip, f"^{base_tip}", *[f"^{built_on}"] * bool(built_on)
    )
    if not pending:
        return []
    arrivals = await repository.log(base_tip, f"^{tip}")
    absorbed = await _absorbed(repository, pending, arrivals)
    return [commit for commit in pending[absorbed:] if not is_among(commit, arrivals)]


async def _absorbed(
    repository: Repository, pending: Sequence[Commit], arrivals: Sequence[Commit]
) -> int:
    """How many of the first pending commits the arrivals hold, whatever their messages say."""
    count = 0
    files: dict[Work, set[str]] = {}
    arrived: set[str] = set()
    ours = (
        {path for commit in pending for path in await repository.files(commit.work)}
        if arrivals
        else set()
    )
    for arrival in arrivals:
        touched = set(await repository.files(arrival.work)) & ours if arrival.parent else set()
        arrived |= touched
        for end in range(len(pending), count, -1) if touched else ():
            work = Work(pending[count].parent, pending[end - 1].id)
            if work not in files:
                files[work] = set(await repository.files(work))
            if (
                files[work]
                and files[work] <= arrived
                and await _holds(repository, arrival.id, work)
            ):
                count = end
                break
    return count


async def _holds(repository: Repository, commit: str, work: Work) -> bool:
    merge = await repository.apply(work, commit)
    return merge.clean and merge.tree == await repository.tree_of(commit)
