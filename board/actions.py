"""What a person can do to a card. Operations refuse by these rules, and views offer by them."""

from collections.abc import Callable, Collection, Sequence
from enum import StrEnum
from functools import partial

from board.cards import IN_FLIGHT, Card, Cards, Need, State
from board.delivery import why_it_stays, why_they_stay
from board.errors import Refused
from board.events import CardAnswered, CardApproved, CardCancelled, CardRejected, CardRetried
from board.transitions import refusal_of


class Action(StrEnum):
    APPROVE = "approve"
    REJECT = "reject"
    ANSWER = "answer"
    SAY = "say"
    ASK = "ask"
    PAUSE = "pause"
    RESUME = "resume"
    EDIT = "edit"
    RETRY = "retry"
    CANCEL = "cancel"
    REMOVE = "remove"
    UNDO = "undo"
    DELIVER = "deliver"


def open_actions(card: Card, staying: Collection[str] = ()) -> frozenset[Action]:
    """`staying` has the ids of the board's cards that cannot be delivered: see `why_they_stay`."""
    rules = _RULES | {Action.DELIVER: partial(_deliver, staying=staying)}
    return frozenset(action for action, refusal in rules.items() if not refusal(card))


def require(card: Card, action: Action) -> None:
    """Raise `Refused`, with the reason, unless the action is open to the card."""
    if refusal := _RULES[action](card):
        raise refusal


def in_group(members: Sequence[Card], action: Action, cards: Cards) -> list[Card]:
    """The members that an action on their group is for. `cards` is the whole board."""
    fitting = [card for card in members if not _RULES[action](card)]
    match action:
        case Action.APPROVE | Action.REJECT:
            # A verdict on work must not also grant a permission, or start or discard a draft.
            finished = [card for card in fitting if card.has_work_to_review]
            return finished or [card for card in fitting if card.state is State.DRAFT]
        case Action.UNDO:
            live = {card.id for card in cards.values() if card.state is not State.CANCELLED}
            return [card for card in fitting if card.landing.reverted_by not in live]
        case Action.DELIVER:
            staying = why_they_stay(cards)
            return [card for card in fitting if card.id not in staying]
        case Action.REMOVE:  # a card that is at work stops this, or a part of the group would stay
            return list(members)
    return fitting


def _approve(card: Card) -> Refused | None:
    if card.need is Need.ANSWER:
        return Refused(
            f"Card {card.id!r} asks a question: {card.reason}",
            f"Reply with `fleet answer {card.id} TEXT`.",
        )
    if card.landing.delivered or (card.is_stacked and card.landing.approved):
        what = "delivered" if card.landing.delivered else "approved"
        return Refused(f"Card {card.id!r} is {what} already.", "There is nothing to approve.")
    return _unless_paused(card) or refusal_of(card, CardApproved)


def _reject(card: Card) -> Refused | None:
    if card.landing.delivered:
        return Refused(
            f"Card {card.id!r} is delivered.",
            f"`fleet undo {card.id}` adds a card that reverts it.",
        )
    return None if card.is_stacked else _unless_paused(card) or refusal_of(card, CardRejected)


def _cancel(card: Card) -> Refused | None:
    if card.state is State.DONE:
        return Refused(
            f"Card {card.id!r} has landed.", f"Take it back with `fleet undo {card.id}`."
        )
    return refusal_of(card, CardCancelled)


def _undo(card: Card) -> Refused | None:
    if card.state is State.DONE:
        return None
    return Refused(
        f"Card {card.id!r} has not landed.", f"To stop it, use `fleet cancel {card.id}`."
    )


def _deliver(card: Card, staying: Collection[str] = ()) -> Refused | None:
    why = "it is delivered already" if card.landing.delivered else why_it_stays(card, staying)
    if not why:
        return None
    command = "approve" if card.awaits_approval else "show"
    return Refused(
        f"Card {card.id!r} cannot be delivered: {why}.", f"Run `fleet {command} {card.id}`."
    )


def _answer(card: Card) -> Refused | None:
    if card.need in (Need.PERMISSION, Need.SETUP):
        return Refused(
            f"Card {card.id!r} needs a permission, not an answer: {card.reason}",
            f"Decide with `fleet approve {card.id}` or `fleet reject {card.id}`.",
        )
    return _unless_paused(card) or refusal_of(card, CardAnswered)


def _say(card: Card) -> Refused | None:
    finished = f"The agent of card {card.id!r} has finished, and would not hear this."
    if card.has_work_to_review:
        return Refused(finished, f"Send it back with `fleet reject {card.id} -m TEXT`.")
    if card.state in (State.MERGING, State.DONE):
        return Refused(finished, "Add a new card.")
    return None


def _ask(card: Card) -> Refused | None:
    if card.progress.claims:
        return None
    return Refused(
        f"Card {card.id!r} has not run here, so it has no agent to ask.",
        f"`fleet show {card.id}` says what it is to do.",
    )


def _pause(card: Card) -> Refused | None:
    if card.is_paused or card.state in (State.QUEUED, State.RUNNING):
        return _unless_paused(card)
    return Refused(
        f"Card {card.id!r} cannot be paused: its state is {card.state}.",
        f"Only a queued or running card can be. See `fleet show {card.id}`.",
    )


def _resume(card: Card) -> Refused | None:
    if card.is_paused:
        return None
    return Refused(
        f"Card {card.id!r} is not paused: its state is {card.state}.",
        f"`fleet show {card.id}` says what it waits for.",
    )


def _unless_paused(card: Card) -> Refused | None:
    if not card.is_paused:
        return None
    return Refused(
        f"Card {card.id!r} is paused.",
        f"Let it go on with `fleet resume {card.id}`, or steer it with `fleet say {card.id} TEXT`.",
    )


def _edit(card: Card) -> Refused | None:
    if card.state is State.DONE:
        return Refused(f"Card {card.id!r} has landed.", "Add a new card for further work.")
    return _unless_in_flight(card, "edited")


def _unless_in_flight(card: Card, verb: str) -> Refused | None:
    # A card that left the stack with its parent may wait in the merge queue for days.
    if card.state not in IN_FLIGHT or card.landing.withdrawn:
        return None
    return Refused(
        f"Card {card.id!r} is {card.state}, so it cannot be {verb}.",
        f"Stop it first with `fleet cancel {card.id}`. `fleet retry` goes on from its work.",
    )


_RULES: dict[Action, Callable[[Card], Refused | None]] = {
    Action.APPROVE: _approve,
    Action.REJECT: _reject,
    Action.ANSWER: _answer,
    Action.SAY: _say,
    Action.ASK: _ask,
    Action.PAUSE: _pause,
    Action.RESUME: _resume,
    Action.EDIT: _edit,
    Action.RETRY: partial(refusal_of, event=CardRetried),
    Action.CANCEL: _cancel,
    Action.REMOVE: partial(_unless_in_flight, verb="removed"),
    Action.UNDO: _undo,
    Action.DELIVER: _deliver,
}
