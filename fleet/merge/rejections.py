"""What happens to a card that a build has rejected: it goes back to its agent, or to a person."""

from collections.abc import Collection

from board.cards import Card
from board.events import CardHeld
from board.store import Transaction
from fleet.gates.rework import Rework
from fleet.git.repository import Repository
from fleet.merge.build import Conflicts, FailsCheck, PartlyThere, Rejection
from fleet.merge.decisions import Fault, send_back
from fleet.merge.withdraw import withdraw


async def rework_for(
    repository: Repository, rejection: Rejection, withdrawn: Collection[str] = ()
) -> Rework:
    change = rejection.change
    match rejection:
        case Conflicts(_, onto, merge):
            # The agent is told the details at its next dispatch, by `attempt.branch`.
            conflict = await Rework.conflict(repository, change.work, onto, merge, withdrawn)
            return Rework(conflict.reason, "Not landed.")
        case FailsCheck(_, _, failure):
            return Rework.failed_check(
                failure, change.card.branch.files if change.card else (), merged=True
            )
        case PartlyThere():
            return Rework(
                "it is only partly in the base, and the rest may be left out on purpose", ""
            )


async def return_card(
    tx: Transaction,
    repository: Repository,
    card: Card,
    rejection: Rejection,
    rework: Rework,
    limit: int,
) -> None:
    """Hold a card for review if the base has a part of it. Return any other to its agent."""
    if isinstance(rejection, PartlyThere):
        if card.is_stacked:
            card = await withdraw(tx, repository, card, rework.reason)
        await tx.move(card, CardHeld, reason=rework.reason)
    else:
        # A check that fails on the very tree that the agent had is no other card's doing.
        had = await repository.tree_of(rejection.change.work.base)
        collided = await repository.tree_of(rejection.onto) != had
        await send_back(tx, repository, card, rework, Fault(limit, collided=collided))
