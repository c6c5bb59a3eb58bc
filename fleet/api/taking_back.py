"""What the API adds to `merge.decisions.take_back`: its effects, a revert, and the rebuild."""

from contextlib import suppress
from dataclasses import dataclass, replace

from board.cards import MAX_TITLE_CHARS, Branch, Card, Spec, State
from board.errors import EnvironmentProblem, Refused
from board.events import CardHeld, CardRestored
from board.graph import Graph
from board.store import Transaction
from fleet.api.open_board import OpenBoard
from fleet.git.base import BaseMissing
from fleet.git.card_branch import CardBranch
from fleet.git.changes import inverse
from fleet.git.own_work import commit_of
from fleet.git.repository import Repository
from fleet.merge.reconcile import mark_delivered
from fleet.merge.stack import without
from fleet.merge.withdraw import dependents


@dataclass(frozen=True, slots=True)
class Affected:
    id: str
    # What will happen to the card, in words.
    effect: str


async def notice_delivery(fleet: OpenBoard, card: Card) -> None:
    """Mark the cards of its stack that have reached the base without `fleet deliver`."""
    async with fleet.parts() as parts:
        stack = await parts.stacks.of(card)
        with suppress(EnvironmentProblem):  # taking a card back works offline too
            await stack.base.fetch()
        with suppress(BaseMissing):
            snapshot = await stack.snapshot()
            async with fleet.store.write() as tx:
                await mark_delivered(tx, snapshot.delivered, snapshot.arrivals)


async def affected_by(fleet: OpenBoard, card: Card) -> list[Affected]:
    """The other cards that would move if this one left the stack. No check is run to find out."""
    board = await fleet.store.cards()
    if card.landing.delivered:
        descendants = Graph(board).descendants(card.id)
        effect = f"depends on {card.id}, and is not reverted with it"
        return [Affected(each, effect) for each in board if each in descendants]
    found = [
        Affected(
            each.id,
            f"{'leaves the stack' if each.is_stacked else 'stops'}, and waits for {card.id}",
        )
        for each in dependents(card, board)
    ]
    async with fleet.parts() as parts:
        snapshot = await (await parts.stacks.of(card)).snapshot()
        leaving = next((c for c in snapshot.changes if c.card and c.card.id == card.id), None)
        if leaving:
            rest = without(snapshot.changes, leaving)
            build = await parts.builder.preview(snapshot.changes[0].work.base, rest)
            rejected = {each.change.identity for each in build.rejected}
            placed = {each.change.identity for each in build.placed}
            for change in rest:
                if change.card and change.identity in rejected:
                    found.append(
                        Affected(
                            change.card.id,
                            f"does not apply without {card.id}, and goes back to its agent",
                        )
                    )
                elif change.card and change.identity not in placed:
                    found.append(
                        Affected(change.card.id, "leaves the stack, and waits for its parents")
                    )
    return found


async def rebuild(fleet: OpenBoard) -> None:
    """Rebuild the branches without the cards that have left. Else the lock's holder will."""
    await fleet.rebuild_stacks(fleet.config())


async def add_revert(tx: Transaction, repository: Repository, card: Card, *, review: bool) -> Card:
    """Add a card that reverts a delivered one. It needs an agent only if that does not apply."""
    earlier = await tx.find(card.landing.reverted_by) if card.landing.reverted_by else None
    if earlier and earlier.state is not State.CANCELLED:
        raise Refused(
            f"Card {earlier.id!r} already reverts {card.id!r}.", f"See `fleet show {earlier.id}`."
        )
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
