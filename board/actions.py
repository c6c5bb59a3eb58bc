"""What a person can do to a card. Operations refuse by these rules, and views offer by them."""

from collections.abc import Callable
from enum import StrEnum
from functools import partial

from board.cards import IN_FLIGHT, Card, Need, State
from board.errors import Refused
from board.events import CardAnswered, CardApproved, CardCancelled, CardRejected, CardRetried
from board.transitions import refusal_of


class Action(StrEnum):
    APPROVE = "approve"
    REJECT = "reject"
    ANSWER = "answer"
    SAY = "say"
    EDIT = "edit"
    RETRY = "retry"
    CANCEL = "cancel"
    REMOVE = "remove"


def open_actions(card: Card) -> frozenset[Action]:
    return frozenset(action for action, refusal in _RULES.items() if not refusal(card))


def require(card: Card, action: Action) -> None:
    """Raise `Refused`, with the reason, unless the action is open to the card."""
    if refusal := _RULES[action](card):
        raise refusal


def _approve(card: Card) -> Refused | None:
    if card.need is Need.ANSWER:
        return Refused(
            f"Card {card.id!r} asks a question: {card.reason}",
            f"Reply with `fleet answer {card.id} TEXT`.",
        )
    return refusal_of(card, CardApproved)


def _answer(card: Card) -> Refused | None:
    if card.need in (Need.PERMISSION, Need.SETUP):
        return Refused(
            f"Card {card.id!r} needs a permission, not an answer: {card.reason}",
            f"Decide with `fleet approve {card.id}` or `fleet reject {card.id}`.",
        )
    return refusal_of(card, CardAnswered)


def _say(card: Card) -> Refused | None:
    finished = f"The agent of card {card.id!r} has finished, and would not hear this."
    if card.state is State.REVIEW:
        return Refused(finished, f"Send it back with `fleet reject {card.id} -m TEXT`.")
    if card.state in (State.MERGING, State.DONE):
        return Refused(finished, "Add a new card.")
    return None


def _edit(card: Card) -> Refused | None:
    if card.state is State.DONE:
        return Refused(f"Card {card.id!r} has landed.", "Add a new card for further work.")
    return _unless_in_flight(card, "edited")


def _unless_in_flight(card: Card, verb: str) -> Refused | None:
    if card.state not in IN_FLIGHT:
        return None
    return Refused(
        f"Card {card.id!r} is {card.state}, so it cannot be {verb}.",
        f"Stop it first with `fleet cancel {card.id}`. `fleet retry` goes on from its work.",
    )


_RULES: dict[Action, Callable[[Card], Refused | None]] = {
    Action.APPROVE: _approve,
    Action.REJECT: partial(refusal_of, event=CardRejected),
    Action.ANSWER: _answer,
    Action.SAY: _say,
    Action.EDIT: _edit,
    Action.RETRY: partial(refusal_of, event=CardRetried),
    Action.CANCEL: partial(refusal_of, event=CardCancelled),
    Action.REMOVE: partial(_unless_in_flight, verb="removed"),
}
