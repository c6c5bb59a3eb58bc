"""What `fleet diff` shows: the work of some cards, or the whole stack."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import IO

from board.cards import Card, Work
from fleet.api import seen
from fleet.api.open_board import OpenBoard
from fleet.api.work import since_last_review, work_of
from fleet.formatting import count, listed, one_line
from fleet.git.base import Base
from fleet.git.integration import other_bases
from fleet.git.own_work import landed_works
from fleet.git.repository import Commit
from fleet.merge.snapshot import take_snapshot


@dataclass(frozen=True, slots=True)
class Section:
    heading: str
    work: Work | None
    # A person who has read it has seen this work of these cards.
    shows: Sequence[tuple[Card, Work | None]] = field(default_factory=list)


async def sections(fleet: OpenBoard, ids: Sequence[str], *, since_review: bool) -> list[Section]:
    """One for each card. With no ids, one for each stack, unless each card has its own start."""
    if not (ids or since_review):
        return await _of_stacks(fleet)
    if ids:
        cards = [await fleet.store.card(each) for each in ids]
    else:
        cards = [card for card in (await fleet.store.cards()).values() if card.is_stacked]
    found = []
    for card in {card.id: card for card in cards}.values():
        heading = f"{card.id}: {one_line(card.spec.title)}"
        work = whole = await work_of(fleet, card)
        if whole and since_review:
            work = await since_last_review(fleet, card, whole)
        found.append(Section(heading, work, [(card, whole)]))
    return found


async def copy(
    fleet: OpenBoard, section: Section, file: IO[bytes], *, stat_width: int | None = None
) -> None:
    """Write the diff to a file. The next approval of each of its cards is of what it shows.

    With `stat_width`, write only each file's counts. That is no look at the diff.
    """
    if work := section.work:
        form = f"--stat={stat_width}" if stat_width else "-p"
        git = fleet.project.repository.git
        await git.copy_output(file, "diff-tree", form, "-M", work.base, work.head)
    shown = [(card, its) for card, its in section.shows if its and not card.landing.delivered]
    if shown and not stat_width:
        await seen.remember(fleet.store, *shown)


async def _of_stacks(fleet: OpenBoard) -> list[Section]:
    repository, found = fleet.project.repository, []
    for name in [None, *await other_bases(repository)]:
        base = await Base.named(repository, name or await fleet.default_base(), is_default=not name)
        if not (await base.stack_branch.tips()).last:
            continue
        snapshot = await take_snapshot(fleet.store, base, base.stack_branch)
        commits = [*(each.commit for each in snapshot.changes if each.commit), *snapshot.unknown]
        owners = {each.identity: each.card for each in snapshot.changes if each.card}
        works = await landed_works(repository, list(owners.values()))
        for run in _unbroken_runs(commits):
            cards = [owners[each.identity] for each in run if each.identity in owners]
            heading = f"{count(len(run), 'commit')} for {base.name}"
            found.append(
                Section(
                    f"{heading}: {listed([card.id for card in cards])}" if cards else heading,
                    Work(run[0].parent, run[-1].id),
                    [(card, works[card.id]) for card in cards],
                )
            )
    return found


def _unbroken_runs(commits: Sequence[Commit]) -> list[list[Commit]]:
    """Until a stack is rebuilt, it has gaps where cards were taken back or merged by hand."""
    children, ids = {each.parent: each for each in commits}, {each.id for each in commits}
    runs = [[each] for each in commits if each.parent not in ids]
    for run in runs:
        while child := children.get(run[-1].id):
            run.append(child)
    return runs
