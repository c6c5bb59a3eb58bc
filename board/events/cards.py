"""Events that add, change or remove a card. `board.transitions` says where each move leads."""

from typing import Self

from board.cards import Card
from board.events.base import Event
from board.evidence import Grade


class CardChanged(Event):
    """The card was added, edited or removed, and did not change state."""

    title: str


class CardAdded(CardChanged):
    type = "card_added"


class CardEdited(CardChanged):
    type = "card_edited"


class CardRemoved(CardChanged):
    type = "card_removed"


class CardGraded(CardChanged):
    """Its evidence has changed since it finished. `title` has the new findings, if any."""

    type = "card_graded"


class CardSubmitted(CardChanged):
    """Its work may be built on while slow checks judge it, or no longer may. `title` says which."""

    type = "card_submitted"


class CardSighted(CardChanged):
    """There is news of a card of another repository that it comes after. `title` has it."""

    type = "card_sighted"


class CardMoved(Event):
    """The card changed state."""

    status: str
    reason: str | None

    @classmethod
    def of(cls, card: Card, status: str) -> Self:
        """The event for a card that has just made this move."""
        return cls(status, card.reason, card=card.id)


class CardDrafted(CardMoved):
    type = "card_drafted"


class CardApproved(CardMoved):
    type = "card_approved"


class CardRejected(CardMoved):
    type = "card_rejected"


class CardAnswered(CardMoved):
    type = "card_answered"


class CardStarted(CardMoved):
    type = "card_started"
    # The parents whose work it started on before they had landed.
    early_on: tuple[str, ...] = ()

    @classmethod
    def of(cls, card: Card, status: str) -> Self:
        early_on = tuple(each.parent for each in card.branch.early)
        return cls(status, card.reason, early_on, card=card.id)


class CardFinished(CardMoved):
    """Its own checks passed, and it waits in the merge queue."""

    type = "card_finished"


class CardHeld(CardMoved):
    """Its own checks passed, and it waits for a person's review."""

    type = "card_held"


class CardBlocked(CardMoved):
    type = "card_blocked"


class CardPausing(CardMoved):
    """A person paused it, and its agent will stop at the end of this turn."""

    type = "card_pausing"


class CardPaused(CardMoved):
    type = "card_paused"


class CardResumed(CardMoved):
    type = "card_resumed"


class CardFailed(CardMoved):
    type = "card_failed"


class CardInterrupted(CardMoved):
    type = "card_interrupted"


class CardReturned(CardMoved):
    """The merge queue handed it back to its agent, or the work that it started early on changed."""

    type = "card_returned"


class CardRetried(CardMoved):
    type = "card_retried"


class CardCancelled(CardMoved):
    type = "card_cancelled"


class CardWithdrawn(CardMoved):
    """It was taken off its stack."""

    type = "card_withdrawn"


class CardRestored(CardMoved):
    """It has finished work on its branch, and joins the merge queue with no agent."""

    type = "card_restored"


class CardOffered(CardMoved):
    """`fleet pr` pushed it."""

    type = "card_offered"


class RequestChanged(Event):
    """The card's own pull request was opened, updated, merged or closed."""

    type = "card_request_changed"
    url: str
    change: str


class CardDelivered(CardMoved):
    """Its base has received it."""

    type = "card_delivered"


class CardLanded(CardMoved):
    type = "card_landed"
    commit: str
    checked: bool
    grade: Grade | None = None

    @classmethod
    def of(cls, card: Card, status: str) -> Self:
        assert card.landing.commit
        commit, checked = card.landing.commit, card.landing.checked
        return cls(status, card.reason, commit, checked, card.grade, card=card.id)


class CardFoundLanded(CardLanded):
    """Git shows that it landed before a crash, or in another clone."""

    type = "card_found_landed"
