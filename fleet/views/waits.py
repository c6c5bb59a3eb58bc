"""Answers "why does this card wait?": what it waits for, and the root of that."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from enum import StrEnum, auto

from board import ordering
from board.cards import CLOSED, Card, Cards, Need, State, awaited_elsewhere, is_ready
from board.pilots import Hold, held_back
from fleet.views.card import CardView
from fleet.views.stages import Stage


class Cause(StrEnum):
    AFTER = auto()
    # It started on the parent's finished work, and lands after it.
    EARLY = auto()
    # Their `touches` overlap, or both collided in the merge queue.
    OVERLAP = auto()
    PILOT = auto()
    # Too many cards of its group have failed.
    FAILURES = auto()


@dataclass(frozen=True, slots=True)
class Wait:
    # A card's id, or the name of something that is not on this board.
    on: str
    cause: Cause


Waits = Mapping[str, Sequence[Wait]]

_WHAT_IT_NEEDS = {
    Stage.DRAFT: "is a draft, and needs your approval",
    Stage.BLOCKED: "needs your answer",
    Stage.PAUSED: "is paused until you resume it",
    Stage.PAUSING: "is pausing, and goes on when you resume it",
    Stage.REVIEW: "needs your review",
    Stage.TO_REVIEW: "needs your review",
    Stage.FAILED: "failed, and needs a retry",
    Stage.CANCELLED: "was cancelled. Retry it, or edit the cards that come after it",
    Stage.RUNNING: "is being worked on",
    Stage.MERGING: "is in the merge queue",
    Stage.TO_MERGE: "merges in the next run",
}


def waits(cards: Cards) -> dict[str, list[Wait]]:
    """For each card, what has to happen to others before it can start or land."""
    held, ahead = held_back(cards), ordering.holders(cards)
    return {key: [*_waits_of(card, cards, held.get(key), ahead)] for key, card in cards.items()}


def _waits_of(card: Card, cards: Cards, hold: Hold | None, ahead: Cards) -> Iterator[Wait]:
    if card.state in CLOSED:
        return
    early = {each.parent for each in card.branch.early}
    parents = [p for p in card.spec.after if p not in cards or cards[p].state is not State.DONE]
    yield from (Wait(each, Cause.EARLY if each in early else Cause.AFTER) for each in parents)
    yield from (Wait(link, Cause.AFTER) for link in awaited_elsewhere(card))
    if hold:
        yield from (Wait(each.id, Cause.PILOT) for each in hold.pilots if each.id not in parents)
        yield from (Wait(each.id, Cause.FAILURES) for each in hold.failed if each.id not in parents)
    elif is_ready(card, cards) and (other := ordering.in_the_way(card, ahead)):
        yield Wait(other.id, Cause.OVERLAP)


def root_blockers(waits: Waits, views: Mapping[str, CardView]) -> dict[str, list[str]]:
    """For each card, where its chains of waits end, or stop until a person acts. Worst first.

    What needs a person is worse than what moves by itself. Among equals, the farthest is first.
    """
    awaited = {key: [wait.on for wait in own] for key, own in waits.items() if own}
    stuck = {key for key, view in views.items() if is_stuck(view)}

    def roots_of(card_id: str) -> list[str]:
        upstream, seen = [card_id], {card_id}
        for each in upstream:
            for other in awaited.get(each, ()):
                if other not in seen:
                    seen.add(other)
                    upstream.append(other)
        roots = (each for each in upstream[:0:-1] if each in stuck or each not in awaited)
        return sorted(roots, key=lambda each: (each not in stuck, each in awaited))

    return {key: roots_of(key) for key in waits}


def is_stuck(view: CardView | None) -> bool:
    """Whether the cards behind it wait until a person acts."""
    return bool(view and (view.needs_person or view.card.state is State.CANCELLED))


def what_it_needs(view: CardView | None, *, is_running: bool) -> str:
    """The rest of a sentence that starts with a root blocker's name."""
    if not view:
        return "is in another repository, and has to be delivered there"
    if view.stage is Stage.READY:
        return "starts when the run has room" if is_running else "starts with the next run"
    if view.stage is Stage.BLOCKED and view.card.need is not Need.ANSWER:
        return "needs your permission"
    return _WHAT_IT_NEEDS.get(view.stage, f"is {view.stage}")
