"""Takes landed cards off their stacks.

This changes only the board and the card's own branch, so it works during a run. Whoever holds the
runner's lock then rebuilds the stack's branch without the card, at the latest as it lets go.
"""

from collections.abc import Sequence
from dataclasses import replace

from board.cards import Card, Cards, Conflict, Landing, State
from board.events import CardInterrupted, CardWithdrawn
from board.graph import descendants_of
from board.store import Store, Transaction
from board.store.facts import Fact
from fleet.git.card_branch import CardBranch
from fleet.git.integration import Integration, other_bases
from fleet.git.own_work import landed_work
from fleet.git.repository import Repository
from fleet.merge import pushed_work


def dependents(leaving: Sequence[Card], cards: Cards) -> dict[str, str]:
    """The other cards that leave the stack too, or whose agents stop, each with the cause's id."""
    return {
        key: above[0]
        for key, above in descendants_of(cards, (card.id for card in leaving)).items()
        if cards[key].is_stacked or cards[key].state is State.RUNNING
    }


async def withdraw_all(
    tx: Transaction, repository: Repository, cards: Sequence[Card], reason: str
) -> None:
    """Put the cards and their landed descendants back in the merge queue, each with its work.

    The caller then moves the cards on. Their descendants wait until they have landed again.
    """
    for card_id, cause in dependents(cards, await tx.cards() if cards else {}).items():
        why = f"{cause}, which it depends on, left the stack"
        if (each := await tx.card(card_id)).is_stacked:
            await _take_off(tx, repository, each, why)
        elif each.state is State.RUNNING:
            await tx.move(each, CardInterrupted, reason=why)
    for card in cards:
        await _take_off(tx, repository, card, reason)


async def withdraw(tx: Transaction, repository: Repository, card: Card, reason: str) -> Card:
    await withdraw_all(tx, repository, [card], reason)
    return await tx.card(card.id)


async def is_rebuild_due(store: Store, repository: Repository) -> bool:
    """Whether a stack in git still has the commit of a card that has left it."""
    withdrawn = await store.fact_keys(Fact.WITHDRAWN)
    for base in [None, *await other_bases(repository)]:
        tips = await Integration(repository, base).tips()
        below = [f"^{tips.fork_point}"] if tips.fork_point else []
        commits = await repository.log("--first-parent", tips.last, *below) if tips.last else []
        if any(commit.identity in withdrawn for commit in commits):
            return True
    return False


async def _take_off(tx: Transaction, repository: Repository, card: Card, reason: str) -> Card:
    assert card.landing.identity
    await tx.set_fact(Fact.WITHDRAWN, card.landing.identity, True)
    await pushed_work.note_withdrawal(tx, card, reason)
    head = None
    if work := await landed_work(repository, card):
        branch = CardBranch(repository, card.id)
        checkpoints = await repository.resolve(card.branch.head) if card.branch.head else None
        head = (await branch.start(work, keeping=checkpoints)).head
        if checkpoints:  # they are on the branch again, so their archive can go
            await repository.change_refs(f"delete {branch.archived(checkpoints)}")
    return await tx.move(
        card,
        CardWithdrawn,
        reason=reason,
        # It has succeeded once, so it does not lose to the limits that it used up then.
        progress=card.progress.retried(),
        branch=replace(card.branch, started=head is not None, head=head),
        conflict=Conflict(),
        reviewed=replace(
            card.reviewed,
            approved=(card.reviewed.approved or work) if card.landing.approved else None,
        ),
        landing=Landing(withdrawn=True, needs_approval=card.landing.needs_approval),
        request=card.request.off_the_stack(),
    )
