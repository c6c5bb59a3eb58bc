"""Takes landed cards off their stacks.

This changes only the board and the card's own branch, so it works during a run. Whoever holds the
runner's lock then rebuilds the stack's branch without the card, at the latest as it lets go.
"""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from board.cards import Card, Cards, Conflict, Landing, State, Work
from board.events import CardInterrupted, CardWithdrawn
from board.graph import descendants_of
from board.store import Store, Transaction
from board.store.facts import Fact
from fleet.git.batches import Draft, commit_all
from fleet.git.card_branch import BRANCHES, CardBranch, archive
from fleet.git.integration import Integration, other_bases
from fleet.git.own_work import landed_works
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
    if not cards:
        return
    board = await tx.cards()
    reasons = {
        card_id: f"{cause}, which it depends on, left the stack"
        for card_id, cause in dependents(cards, board).items()
    } | {card.id: reason for card in cards}
    leaving = [board[card_id] for card_id in reasons if board[card_id].state is State.DONE]
    works = await landed_works(repository, leaving)
    heads = await _restore_branches(repository, leaving, works)
    for card_id, why in reasons.items():
        if (card := await tx.card(card_id)).state is State.DONE:
            await _take_off(tx, card, why, works[card_id], heads.get(card_id))
        elif card.state is State.RUNNING:
            await tx.move(card, CardInterrupted, reason=why)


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


async def _restore_branches(
    repository: Repository, cards: Sequence[Card], works: Mapping[str, Work | None]
) -> dict[str, str]:
    """Put each card's work on its branch. Returns the heads, by id.

    The board is locked meanwhile, so this starts as few processes as it can.
    """
    drafts, archives = dict[str, Draft](), []
    branches = {card.id: CardBranch(repository, card.id) for card in cards if works[card.id]}
    present = await repository.refs(BRANCHES)
    if in_the_way := [branch for branch in branches.values() if branch.ref in present]:
        for branch in in_the_way:
            await branch.check_movable()
        await archive(repository, in_the_way)
    kept = await repository.objects.ids(card.branch.head or "" for card in cards)
    for card, checkpoints in zip(cards, kept, strict=True):
        if work := works[card.id]:
            drafts[card.id] = branches[card.id].first_commit(work, checkpoints)
            archives += [branches[card.id].archived(checkpoints)] if checkpoints else []
    heads = dict(zip(drafts, await commit_all(repository, list(drafts.values())), strict=True))
    await repository.change_refs(*(f"create {branches[k].ref} {head}" for k, head in heads.items()))
    # The checkpoints are on the branches again, so their archives can go.
    await repository.change_refs(*(f"delete {ref}" for ref in archives))
    return heads


async def _take_off(
    tx: Transaction, card: Card, reason: str, work: Work | None, head: str | None
) -> None:
    assert card.landing.identity
    await tx.set_fact(Fact.WITHDRAWN, card.landing.identity, True)
    await pushed_work.note_withdrawal(tx, card, reason)
    await tx.move(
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
