"""The state machine: every move that a card can make."""

from board.cards import CLOSED, Card, State
from board.errors import Refused
from board.events import (
    CardAnswered,
    CardApproved,
    CardBlocked,
    CardCancelled,
    CardDelivered,
    CardDrafted,
    CardFailed,
    CardFinished,
    CardFoundLanded,
    CardHeld,
    CardInterrupted,
    CardLanded,
    CardMoved,
    CardOffered,
    CardPaused,
    CardPausing,
    CardRejected,
    CardRestored,
    CardResumed,
    CardRetried,
    CardReturned,
    CardStarted,
    CardWithdrawn,
)

_UNFINISHED = [state for state in State if state is not State.DONE]

TRANSITIONS: dict[tuple[State, type[CardMoved]], State] = {
    (State.DRAFT, CardApproved): State.QUEUED,
    (State.DRAFT, CardRejected): State.CANCELLED,
    (State.QUEUED, CardDrafted): State.DRAFT,
    (State.QUEUED, CardStarted): State.RUNNING,
    (State.RUNNING, CardFinished): State.MERGING,
    (State.RUNNING, CardHeld): State.REVIEW,
    (State.RUNNING, CardBlocked): State.BLOCKED,
    (State.RUNNING, CardFailed): State.FAILED,
    (State.RUNNING, CardInterrupted): State.QUEUED,
    (State.QUEUED, CardPaused): State.BLOCKED,
    (State.RUNNING, CardPausing): State.RUNNING,
    (State.RUNNING, CardPaused): State.BLOCKED,
    (State.RUNNING, CardResumed): State.RUNNING,
    (State.BLOCKED, CardResumed): State.QUEUED,
    (State.BLOCKED, CardAnswered): State.QUEUED,
    (State.BLOCKED, CardApproved): State.QUEUED,
    (State.BLOCKED, CardRejected): State.QUEUED,
    (State.REVIEW, CardApproved): State.MERGING,
    (State.REVIEW, CardRejected): State.QUEUED,
    (State.REVIEW, CardReturned): State.QUEUED,
    (State.MERGING, CardLanded): State.DONE,
    (State.MERGING, CardHeld): State.REVIEW,
    (State.MERGING, CardReturned): State.QUEUED,
    (State.MERGING, CardFailed): State.FAILED,
    (State.DONE, CardApproved): State.DONE,
    (State.DONE, CardOffered): State.DONE,
    (State.DONE, CardDelivered): State.DONE,
    (State.DONE, CardWithdrawn): State.MERGING,
    (State.QUEUED, CardRestored): State.MERGING,
    (State.FAILED, CardRetried): State.QUEUED,
    (State.CANCELLED, CardRetried): State.QUEUED,
    **{(state, CardCancelled): State.CANCELLED for state in State if state not in CLOSED},
    # After a crash git is the truth, whatever was done to the card in the meantime.
    **{(state, CardFoundLanded): State.DONE for state in _UNFINISHED},
}


def next_state(card: Card, event: type[CardMoved]) -> State:
    if refusal := refusal_of(card, event):
        raise refusal
    return TRANSITIONS[card.state, event]


def refusal_of(card: Card, event: type[CardMoved]) -> Refused | None:
    """Why the card cannot make this move, or None if it can."""
    if (card.state, event) in TRANSITIONS:
        return None
    *others, last = (state.value for state, on in TRANSITIONS if on is event)
    states = f"{', '.join(others)} or {last}" if others else last
    verb = event.type.removeprefix("card_")
    return Refused(
        f"Card {card.id!r} cannot be {verb}: its state is {card.state}.",
        f"That needs the state {states}. `fleet show {card.id}` says what it waits for.",
    )
