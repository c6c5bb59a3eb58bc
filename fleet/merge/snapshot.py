"""Reads a stack back from the board and from git, and says how the two and the base now differ."""

from collections.abc import Iterable
from dataclasses import dataclass, field

from board.cards import Card, State
from board.store import Store
from board.store.facts import Fact
from fleet.git.base import Base
from fleet.git.delivered import delivered_among, identities_in, mostly_absent
from fleet.git.integration import Integration, Tips
from fleet.git.repository import Commit, Repository
from fleet.merge.build import Change


@dataclass
class Snapshot:
    tips: Tips
    base_tip: str
    # The top of the stack, with any commits that a person has added to its branch.
    tip: str
    # The base's commits since the stack was built.
    arrivals: list[Commit] = field(default_factory=list)
    # What is on the stack, oldest first.
    changes: list[Change] = field(default_factory=list)
    # Whether `changes` is all that `tip` holds above the base.
    is_whole: bool = True
    # Cards' commits that this board does not know: it was lost, or this is another clone.
    unknown: list[Commit] = field(default_factory=list)
    # Cards that the base has received, however that happened.
    delivered: list[Card] = field(default_factory=list)
    # Cards that the board has on the stack, and git does not.
    missing: list[Card] = field(default_factory=list)
    # Delivered cards that a person has since reset off the base.
    dropped: list[Card] = field(default_factory=list)


async def take_snapshot(store: Store, base: Base, branch: Integration) -> Snapshot:
    """This changes nothing, so it is safe beside a run."""
    repository = base.repository
    async with store.write() as tx:  # git moves inside transactions, so these all agree
        base_tip, tips, board = await base.tip(), await branch.tips(), await tx.cards()
        withdrawn = await tx.fact_keys(Fact.WITHDRAWN)
    last = tips.last or tips.branch or base_tip
    is_extended = (
        tips.branch != last and tips.branch and await repository.contains(tips.branch, last)
    )
    snapshot = Snapshot(tips, base_tip, str(tips.branch) if is_extended else last)
    below = [base_tip, tips.fork_point or base_tip]
    commits = await repository.since(snapshot.tip, below, "--first-parent")
    arrivals = await repository.since(base_tip, [tips.fork_point or snapshot.tip])
    snapshot.arrivals = arrivals
    # A merged request can list a withdrawn commit whose changes it no longer has. Such a commit
    # does not prove delivery.
    evidence = [c for c in arrivals if len(c.changes) > 1 or c.identity not in withdrawn]
    delivered = await delivered_among(repository, commits, evidence)
    # By identity, since an id or a title could be another clone's too.
    owners = {card.landing.identity: card for card in board.values() if card.state is State.DONE}
    for commit in commits:
        card = owners.get(commit.identity)
        if commit.id in delivered or (card and card.landing.delivered):
            snapshot.delivered += [card] if card and card.is_stacked else []
        elif commit.identity in withdrawn or (card and not base.is_target_of(card)):
            pass
        elif commit.cards and not card:
            snapshot.unknown.append(commit)
        else:
            snapshot.changes.append(_as_change(commit, card))
    snapshot.is_whole = len(snapshot.changes) == len(commits)
    present = {commit.identity for commit in commits}
    ours = [card for card in board.values() if base.is_target_of(card)]
    await _find_absent(
        repository,
        snapshot,
        [c for c in ours if c.is_stacked and c.landing.identity not in present],
    )
    snapshot.dropped = await _dropped(repository, snapshot, ours)
    return snapshot


def _as_change(commit: Commit, card: Card | None) -> Change:
    """The commit as a change. A card's that has no Fleet-Change trailer gets its hash as one."""
    message = commit.message.rstrip()
    if card and not commit.changes:
        message += f"\nFleet-Change: {commit.identity}"
    return Change(commit.work, message, commit.identity, card, commit)


async def _find_absent(repository: Repository, snapshot: Snapshot, absent: Iterable[Card]) -> None:
    """Sort the cards that have no commit above the base into delivered and missing."""
    known, searched_all = identities_in(snapshot.arrivals), False
    for card in absent:
        if card.landing.identity not in known and not searched_all:
            history = await repository.log("--grep=Fleet-C", snapshot.base_tip)
            known, searched_all = known | identities_in(history), True
        (snapshot.delivered if card.landing.identity in known else snapshot.missing).append(card)


async def _dropped(repository: Repository, snapshot: Snapshot, cards: Iterable[Card]) -> list[Card]:
    """The delivered cards whose commits no branch of the user's has, in any form."""
    if (fork_point := snapshot.tips.fork_point) in (None, snapshot.base_tip):
        return []
    elsewhere = ("--exclude=fleet/*", "--branches", "--exclude=*/fleet/*", "--remotes")
    gone = await repository.log(str(fork_point), "--not", snapshot.base_tip, *elsewhere)
    by_identity = {card.landing.identity: card for card in cards if card.landing.delivered}
    arrivals = snapshot.arrivals
    rewritten = identities_in(arrivals)
    if not (gone := [c for c in gone if c.identity in by_identity and c.identity not in rewritten]):
        return []
    # A card may have been squashed without its trailers, and even edited on the way.
    return [by_identity[c.identity] for c in await mostly_absent(repository, gone, arrivals)]
