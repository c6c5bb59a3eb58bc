"""What the API adds to taking cards back: a list of the effects, and reverts."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace

from board.cards import MAX_TITLE_CHARS, Branch, Card, Spec, State
from board.errors import EnvironmentProblem, Refused
from board.events import CardHeld, CardRestored
from board.graph import descendants_of
from board.store import Transaction
from fleet.api.open_board import OpenBoard
from fleet.formatting import listed
from fleet.git.base import BaseMissing
from fleet.git.card_branch import CardBranch
from fleet.git.changes import inverse
from fleet.git.own_work import commit_of
from fleet.git.repository import Repository
from fleet.merge.build import Builder
from fleet.merge.reconcile import mark_delivered
from fleet.merge.stack import Stack
from fleet.merge.withdraw import dependents


@dataclass(frozen=True, slots=True)
class Affected:
    id: str
    # What will happen to the card, in words.
    effect: str


async def notice_delivery(fleet: OpenBoard, cards: Sequence[Card]) -> None:
    """Mark the cards of their stacks that have reached the base without `fleet deliver`."""
    async with fleet.parts() as parts:
        for stack in {await parts.stacks.of(card) for card in cards}:
            with suppress(EnvironmentProblem):  # taking a card back works offline too
                await stack.base.fetch()
            with suppress(BaseMissing):
                snapshot = await stack.snapshot()
                async with fleet.store.write() as tx:
                    await mark_delivered(tx, snapshot.delivered, snapshot.arrivals)


async def affected_by(fleet: OpenBoard, cards: Sequence[Card]) -> list[Affected]:
    """The other cards that would move if these were taken back. No check is run to find out."""
    board, named = await fleet.store.cards(), {card.id for card in cards}
    stacked = [card for card in cards if card.is_stacked]
    effects = {
        key: f"depends on {above[0]}, and is not reverted with it"
        for key, above in descendants_of(board, (c.id for c in cards if not c.is_stacked)).items()
    }
    for key, cause in (leaving := dependents(stacked, board)).items():
        what = "leaves the stack" if board[key].is_stacked else "stops"
        effects[key] = f"{what}, and waits for {cause}"
    if stacked:
        async with fleet.parts() as parts:
            for stack in dict.fromkeys([await parts.stacks.of(card) for card in stacked]):
                causes = listed([card.id for card in stacked if stack.base.is_target_of(card)])
                effects |= await _not_applying(parts.builder, stack, named | {*leaving}, causes)
    return [Affected(key, effect) for key, effect in effects.items() if key not in named]


async def _not_applying(
    builder: Builder, stack: Stack, gone: set[str], causes: str
) -> dict[str, str]:
    changes = (await stack.snapshot()).changes
    rest = [each for each in changes if not (each.card and each.card.id in gone)]
    if len(rest) == len(changes):
        return {}
    build = await builder.place(changes[0].work.base, rest)
    rejected = {each.change.identity for each in build.rejected}
    placed = {each.change.identity for each in build.placed}
    return {
        change.card.id: f"does not apply without {causes}, and goes back to its agent"
        if change.identity in rejected
        else "leaves the stack, and waits for its parents"
        for change in rest
        if change.card and change.identity not in placed
    }


async def check_not_reverted(tx: Transaction, card: Card) -> None:
    earlier = await tx.find(card.landing.reverted_by) if card.landing.reverted_by else None
    if earlier and earlier.state is not State.CANCELLED:
        raise Refused(
            f"Card {earlier.id!r} already reverts {card.id!r}.", f"See `fleet show {earlier.id}`."
        )


async def add_revert(tx: Transaction, repository: Repository, card: Card, *, review: bool) -> Card:
    """Add a card that reverts a delivered one. It needs an agent only if that does not apply."""
    title = f'Revert "{card.spec.title}"'[:MAX_TITLE_CHARS]
    body = f"Take the change of card {card.id} back out, and keep all that has been done since."
    about = "\n\n".join(filter(None, [body, card.branch.summary, ", ".join(card.branch.files)]))
    revert = await tx.add(
        Spec(title, about, base=card.spec.base, changes_tests=True),
        await tx.id_like(f"revert-{card.id}"),
    )
    revert = await tx.update(replace(revert, proposed=card.proposed))
    await tx.update(card, landing=replace(card.landing, reverted_by=revert.id))
    work = await commit_of(repository, card)
    # After a squash, git may have pruned the card's commit, or have it only with other cards'.
    if not work or len((await repository.commits_of(work))[0].cards) != 1:
        return revert
    undone = await CardBranch(repository, revert.id).start(await inverse(repository, work))
    summary = f"This reverts card {card.id}."
    branch = Branch(True, work.head, head=undone.head, summary=summary, files=card.branch.files)
    revert = await tx.move(revert, CardRestored, branch=branch)
    return await tx.move(revert, CardHeld, reason="review was asked for") if review else revert
