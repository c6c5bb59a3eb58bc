"""The diff that a person saw of a card. A decision on the card's work is about that diff.

The terminal board and the page send it with each decision. Commands are separate processes, so
`fleet diff` leaves it on the board, until the next decision.
"""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import asdict

from board.cards import Card, Work
from board.errors import EnvironmentProblem, Outage, Refused
from board.store import Store, Transaction
from board.store.facts import Fact
from fleet.git.batches import same_diffs
from fleet.git.repository import Repository

# If a person's edits clash with the work, the markers name commits that are made for each look.
_MARKER = "^[<>|]{7} [0-9a-f]{40}"


async def remember(store: Store, *shown: tuple[Card, Work]) -> None:
    # A diff can be read on a full disk too, where nothing can be approved.
    with suppress(EnvironmentProblem, Outage):
        async with store.write() as tx:
            for card, work in shown:
                await tx.set_fact(Fact.SEEN, str(card.serial), asdict(work))


async def take_seen(tx: Transaction, card: Card, shown: Work | None) -> Work | None:
    """What a decision is about: `shown`, or else what `fleet diff` showed. That is forgotten."""
    if not (card.has_work_to_review and (kept := await tx.get_fact(Fact.SEEN, str(card.serial)))):
        return shown
    await tx.set_fact(Fact.SEEN, str(card.serial), None)
    return shown or Work(**kept)


async def follow_rebuilds(
    tx: Transaction, repository: Repository, landed: Mapping[int, Work | None]
) -> None:
    """Where a rebuild has left a diff as it was seen, count the card's new commit as seen.

    `landed` has each card's work by its serial. This saves `require_same` its processes.
    """
    pairs = {
        serial: (Work(**kept), now)
        for serial, now in landed.items()
        if now and (kept := await tx.get_fact(Fact.SEEN, str(serial))) and Work(**kept) != now
    }
    same = await same_diffs(repository, pairs.values())
    for serial, (saw, now) in pairs.items():
        if (saw, now) in same:
            await tx.set_fact(Fact.SEEN, str(serial), asdict(now))


async def require_same(repository: Repository, card: Card, saw: Work, now: Work | None) -> None:
    """Raise unless the card still makes the change that was seen, on whatever base."""
    if now == saw:
        return
    if now and await repository.resolve(saw.base) and await repository.resolve(saw.head):
        expected = (await repository.apply(saw, now.base, checked=True)).tree
        if not await repository.git("diff-tree", "-p", f"-I{_MARKER}", expected, now.head):
            return
    raise Refused(
        f"The diff of card {card.id!r} has changed since you looked.",
        f"Look at it again, on the board or with `fleet diff {card.id}`.",
    )
