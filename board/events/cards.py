"""Events that add, change or remove a card. `board.transitions` says where each move leads."""

from typing import Self

from board.cards import Card
from board.events.base import Event, EventType


class CardChanged(Event):
    """The card was added, edited or removed, and did not change state."""

    title: str


class CardAdded(CardChanged):
    type = EventType.CARD_ADDED


class CardEdited(CardChanged):
    type = EventType.CARD_EDITED


class CardRemoved(CardChanged):
    type = EventType.CARD_REMOVED


class CardMoved(Event):
    """The card changed state."""

    status: str
    reason: str | None

    @classmethod
    def of(cls, card: Card, status: str) -> Self:
        """The event for a card that has just made this move."""
        return cls(status, card.reason, card=card.id)


class CardDrafted(CardMoved):
    type = EventType.CARD_DRAFTED


class CardApproved(CardMoved):
    type = EventType.CARD_APPROVED


class CardRejected(CardMoved):
    type = EventType.CARD_REJECTED


class CardAnswered(CardMoved):
    type = EventType.CARD_ANSWERED


class CardStarted(CardMoved):
    type = EventType.CARD_STARTED


class CardFinished(CardMoved):
    """Its own checks passed, and it waits in the merge queue."""

    type = EventType.CARD_FINISHED


class CardHeld(CardMoved):
    """Its own checks passed, and it waits for a person's review."""

    type = EventType.CARD_HELD


class CardBlocked(CardMoved):
    type = EventType.CARD_BLOCKED


class CardPausing(CardMoved):
    """A person paused it, and its agent will stop at the end of this turn."""

    type = EventType.CARD_PAUSING


class CardPaused(CardMoved):
    type = EventType.CARD_PAUSED


class CardResumed(CardMoved):
    type = EventType.CARD_RESUMED


class CardFailed(CardMoved):
    type = EventType.CARD_FAILED


class CardInterrupted(CardMoved):
    type = EventType.CARD_INTERRUPTED


class CardReturned(CardMoved):
    """The merge queue handed it back to its agent."""

    type = EventType.CARD_RETURNED


class CardRetried(CardMoved):
    type = EventType.CARD_RETRIED


class CardCancelled(CardMoved):
    type = EventType.CARD_CANCELLED


class CardWithdrawn(CardMoved):
    """It was taken off its stack."""

    type = EventType.CARD_WITHDRAWN


class CardRestored(CardMoved):
    """It has finished work on its branch, and joins the merge queue with no agent."""

    type = EventType.CARD_RESTORED


class CardOffered(CardMoved):
    """`fleet pr` pushed it."""

    type = EventType.CARD_OFFERED


class RequestChanged(Event):
    """The card's own pull request was opened, updated, merged or closed."""

    type = EventType.CARD_REQUEST_CHANGED
    url: str
    change: str


class CardDelivered(CardMoved):
    """Its base has received it."""

    type = EventType.CARD_DELIVERED


class CardLanded(CardMoved):
    type = EventType.CARD_LANDED
    commit: str
    checked: bool

    @classmethod
    def of(cls, card: Card, status: str) -> Self:
        assert card.landing.commit
        return cls(status, card.reason, card.landing.commit, card.landing.checked, card=card.id)


class CardFoundLanded(CardLanded):
    """Git shows that it landed before a crash, or in another clone."""

    type = EventType.CARD_FOUND_LANDED
