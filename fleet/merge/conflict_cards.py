"""Carriers: cards that bring over commits which no longer apply where they should."""

from collections.abc import Sequence
from dataclasses import replace

from board.cards import CLOSED, Card, Spec, State, Work
from fleet.attempt.checks import with_own_checks
from fleet.attempt.engine import Engine
from fleet.git.repository import Commit

_FIRST = 1000  # a priority above any that people give


async def open_carriers(engine: Engine) -> list[Card]:
    return [c for c in (await engine.store.cards()).values() if c.carry and c.state not in CLOSED]


async def add_carrier(
    engine: Engine, commits: Sequence[Commit], trouble: str, *, review: bool = False
) -> None:
    """Make a card of commits that no longer apply. Its agent finds the conflict in its files."""
    work = Work(commits[0].parent, commits[-1].id)
    card_id = f"conflict-{work.head[:7]}"
    spec = Spec(
        f"Bring over: {commits[0].subject}",
        "\n".join([f"This work {trouble}. Make it fit:", *(c.subject for c in commits)]),
        verify=tuple(with_own_checks([], await cards_of(engine, commits))),
        priority=_FIRST,
        review=review,
    )
    async with engine.store.write() as tx:
        if not await tx.find(card_id):
            await tx.update(await tx.add(spec, card_id), carry=work)
    await engine.notice(f"{commits[0].subject!r} {trouble}. The new card {card_id} resolves that.")


async def wait_for_carriers(engine: Engine) -> None:
    """A card whose parent's work is being brought over has to wait for that too."""
    for carrier in await open_carriers(engine):
        assert carrier.carry
        carried = {
            card.id
            for card in await cards_of(engine, await engine.repository.commits_of(carrier.carry))
        }
        async with engine.store.write() as tx:
            for card in (await tx.cards()).values():
                after = card.spec.after
                if (
                    card.state is not State.DONE
                    and carrier.id not in after
                    and carried & set(after)
                ):
                    await tx.edit(card, replace(card.spec, after=(*after, carrier.id)))


async def cards_of(engine: Engine, commits: Sequence[Commit]) -> list[Card]:
    found = [await engine.store.find(card_id) for commit in commits for card_id in commit.cards]
    return [card for card in found if card]
