"""Takes a landed card off its stack.

This changes only the board and the card's own branch, so it works during a run. Whoever holds the
runner's lock then rebuilds the stack's branch without the card.
"""

from dataclasses import replace

from board.cards import Card, Cards, Conflict, Landing, State, Work
from board.events import CardInterrupted, CardWithdrawn
from board.graph import Graph
from board.store import Transaction
from board.store.facts import Fact
from fleet.git.card_branch import CardBranch
from fleet.git.repository import Repository


def dependents(card: Card, cards: Cards) -> list[Card]:
    """The card's descendants that leave the stack with it, or whose agents stop."""
    descendants = Graph(cards).descendants(card.id)
    found = (each for each in cards.values() if each.id in descendants)
    return [each for each in found if each.is_stacked or each.state is State.RUNNING]


async def withdraw(tx: Transaction, repository: Repository, card: Card, reason: str) -> Card:
    """Put the card and its landed descendants back in the merge queue, each with its work.

    The caller then moves the card on. Its descendants wait in the queue until it has landed again.
    """
    for each in dependents(card, await tx.cards()):
        why = f"{card.id}, which it depends on, left the stack"
        if each.is_stacked:
            await _take_off(tx, repository, each, why)
        else:
            await tx.move(each, CardInterrupted, reason=why)
    withdrawn = await _take_off(tx, repository, card, reason)
    for other in await sharing_a_change(repository, card, await tx.cards()):
        if (other := await tx.card(other.id)).is_stacked:
            await withdraw(tx, repository, other, f"it shares a change with {card.id}")
    return withdrawn


async def sharing_a_change(repository: Repository, card: Card, cards: Cards) -> list[Card]:
    """The landed cards that may lose a change of their own when this card leaves.

    If two cards made the same change, only the commit of the first to land has it.
    """
    files = set(card.branch.files)
    others = (c for c in cards.values() if c.is_stacked and c.id != card.id)
    overlapping = [other for other in others if not files.isdisjoint(other.branch.files)]
    return [other for other in overlapping if await _work_beyond_commit(repository, other)]


async def _work_beyond_commit(repository: Repository, card: Card) -> Work | None:
    """The card's work as its agent left it, if its commit has only a part of that."""
    head, landed = card.branch.head, await work_of_commit(repository, card)
    if not (head and landed and await repository.resolve(head)):
        return None
    original = await CardBranch(repository, card.id).work_at(head)
    alone = await repository.apply(landed, original.base)
    return original if alone.clean and alone.tree != await repository.tree_of(head) else None


async def _take_off(tx: Transaction, repository: Repository, card: Card, reason: str) -> Card:
    assert card.landing.identity
    await tx.set_fact(Fact.WITHDRAWN, card.landing.identity, True)
    head = None
    if work := await work_of_commit(repository, card):
        branch = CardBranch(repository, card.id)
        checkpoints = await repository.resolve(card.branch.head) if card.branch.head else None
        whole = await _work_beyond_commit(repository, card) or work
        head = (await branch.start(whole, keeping=checkpoints)).head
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


async def work_of_commit(repository: Repository, card: Card) -> Work | None:
    """The change that the card's commit makes, unless git no longer has the commit."""
    parent = await repository.resolve(f"{card.landing.commit}^")
    return Work(parent, str(card.landing.commit)) if parent else None
