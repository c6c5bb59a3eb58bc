"""Decisions on a card, whether a command, a forge or the merge queue makes them.

Each moves the card and records all that goes with the move. None moves a stack's branch, so they
work during a run. The caller has checked that the decision is open to the card.
"""

from dataclasses import dataclass, replace

from board.cards import CLOSED, Card, CardChanges, Need, Reviewed, State, Work
from board.elsewhere import allowed
from board.events import (
    APPROVED,
    CardApproved,
    CardCancelled,
    CardRejected,
    CardReturned,
    FeedbackKind,
)
from board.store import Transaction
from board.store.facts import Fact
from fleet.gates.rework import Rework, hand_back
from fleet.git.repository import Repository
from fleet.merge.withdraw import withdraw


@dataclass(frozen=True, slots=True)
class Person:
    """A person sends the work back. That uses up no attempt."""

    # The work that they looked at, if that is known.
    saw: Work | None
    # False for a comment with no verdict, which leaves an earlier approval as it is.
    rejects: bool = True


@dataclass(frozen=True, slots=True)
class Fault:
    """A conflict or a failed check sends the work back. With no attempt left, the card fails."""

    limit: int
    # The attempts that this kind of fault used up before the card last landed.
    earlier: int = 0
    # Whether other cards' work caused it.
    collided: bool = False


async def approve(tx: Transaction, card: Card, saw: Work | None) -> Card:
    """Approve a draft, an agent's request, or the work that the person `saw`."""
    changes: CardChanges = {}
    if card.has_work_to_review:
        changes = _reviewed(card, saw, approved=saw)
        changes["landing"] = replace(card.landing, approved=card.is_stacked)
    elif card.state is State.DRAFT:
        changes["sightings"] = allowed(card)
    elif card.need is Need.SETUP:
        changes["setup"] = replace(card.setup, allowed=True)
        for key in card.setup.asked:
            await tx.set_fact(Fact.INSTALLABLE, key, True)
    approved = await tx.move(card, CardApproved, **changes)
    if card.need is Need.PERMISSION:
        await tx.add_feedback(card, FeedbackKind.GRANT, f"{APPROVED}{card.reason}")
    elif card.need is Need.SETUP:
        await tx.add_feedback(
            card, FeedbackKind.RESULT, "Not finished yet: setup had to run first."
        )
    return approved


async def refuse(tx: Transaction, card: Card, message: str) -> Card:
    """Say no to a draft, or to an agent's request or question."""
    setup = replace(card.setup, allowed=False) if card.need is Need.SETUP else card.setup
    card = await tx.move(card, CardRejected, setup=setup)
    text = f"A person said no. {message}".strip()
    await tx.add_feedback(card, FeedbackKind.RESULT, text, person=True)
    return card


async def send_back(
    tx: Transaction, repository: Repository, card: Card, rework: Rework, by: Person | Fault
) -> Card:
    """Return the card to its agent. A landed card first leaves its stack."""
    changes: CardChanges = {}
    if card.is_stacked:
        card = await withdraw(tx, repository, card, rework.reason)
    match by:
        case Person() if card.state not in (State.MERGING, State.REVIEW):
            # Its agent has not finished, so there is nothing to return.
            await tx.add_feedback(card, FeedbackKind.REMARK, rework.feedback, person=True)
            return card
        case Person(saw, rejects):
            changes = _reviewed(card, saw, approved=None if rejects else card.reviewed.approved)
            await tx.add_feedback(
                card, FeedbackKind.RESULT, rework.feedback, person=True, setback=True
            )
        case Fault() if rework.is_free:
            await tx.add_feedback(card, FeedbackKind.RESULT, rework.feedback)
        case Fault(limit, earlier, collided):
            card = await hand_back(tx, card, rework, limit, earlier=earlier)
            if card.state is State.FAILED:
                return card
            collisions = card.progress.collisions + collided
            changes["progress"] = replace(card.progress, collisions=collisions)
    if card.state is State.REVIEW:
        return await tx.move(card, CardRejected, **changes)
    return await tx.move(card, CardReturned, reason=rework.reason, **changes)


async def take_back(tx: Transaction, repository: Repository, card: Card, reason: str) -> Card:
    """Cancel the card, and keep its work. A landed card first leaves its stack."""
    if card.is_stacked:
        card = await withdraw(tx, repository, card, reason)
    return card if card.state in CLOSED else await tx.move(card, CardCancelled, reason=reason)


def _reviewed(card: Card, saw: Work | None, *, approved: Work | None) -> CardChanges:
    first, last = card.reviewed.first or saw, saw or card.reviewed.last
    # They have seen how any conflict was resolved, so that does not hold the card again.
    return {
        "reviewed": Reviewed(first, last, approved),
        "conflict": replace(card.conflict, tree=None),
    }
