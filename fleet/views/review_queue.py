"""One pass through the cards whose finished work awaits a person's decision."""

from collections import Counter
from collections.abc import Mapping
from enum import StrEnum

from board.graph import Graph
from fleet.views.card import CardView


class ReviewChoice(StrEnum):
    APPROVED = "approved"
    REJECTED = "rejected"
    SKIPPED = "skipped"


def in_review_order(cards: Mapping[str, CardView]) -> list[str]:
    """The ids of the cards to review.

    Pilots come first, then doubts and odd cards, and last the cards that are like their pilot.
    Among equals ancestors come first, since rejecting one takes back the rest.
    """
    waiting = [view.id for view in cards.values() if view.awaits_review]
    if len(waiting) < 2:
        return waiting
    levels = Graph({key: view.card for key, view in cards.items()}).levels()
    in_levels = (each for level in levels for each in level if cards[each].awaits_review)
    return sorted(in_levels, key=lambda each: urgency(cards[each]))


def urgency(view: CardView) -> tuple[bool, ...]:
    return not view.is_pilot, not view.is_doubtful, not view.oddities, view.is_alike


class ReviewQueue:
    """The choices made so far. Cards may join or leave, so each method takes the current board."""

    def __init__(self) -> None:
        self._choices: dict[str, ReviewChoice] = {}

    @property
    def position(self) -> int:
        return len(self._choices)

    def length(self, cards: Mapping[str, CardView]) -> int:
        waiting = {view.id for view in cards.values() if view.awaits_review}
        return len(waiting | self._choices.keys())

    def take_next(self, cards: Mapping[str, CardView]) -> str | None:
        card_id = next((each for each in in_review_order(cards) if each not in self._choices), None)
        if card_id:
            self._choices[card_id] = ReviewChoice.SKIPPED
        return card_id

    def record(self, card_id: str, choice: ReviewChoice) -> None:
        self._choices[card_id] = choice

    def summary(self) -> str:
        counts = Counter(self._choices.values())
        return ", ".join(f"{counts[each]} {each}" for each in ReviewChoice if counts[each])
