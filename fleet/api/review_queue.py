"""One pass through the cards whose finished work awaits a person's decision."""

from collections import Counter
from collections.abc import Mapping
from enum import StrEnum

from board.actions import Action
from board.graph import Graph
from fleet.views import CardView


class Outcome(StrEnum):
    APPROVED = "approved"
    REJECTED = "rejected"
    SKIPPED = "skipped"


def awaits_review(view: CardView) -> bool:
    """Whether it is held for review, or has landed and needs an approval to be delivered."""
    return view.needs_person and view.comment_action is Action.REJECT


class ReviewQueue:
    """Cards may join or leave at any time, so each method takes the board as it is now."""

    def __init__(self) -> None:
        self._outcomes: dict[str, Outcome] = {}

    @property
    def position(self) -> int:
        return len(self._outcomes)

    def length(self, cards: Mapping[str, CardView]) -> int:
        return self.position + len(self._remaining(cards))

    def take_next(self, cards: Mapping[str, CardView]) -> str | None:
        """The next card to show. Ancestors come first, since rejecting one takes back the rest."""
        remaining = self._remaining(cards)
        levels = Graph({key: view.card for key, view in cards.items()}).levels()
        card_id = next((each for level in levels for each in level if each in remaining), None)
        if card_id:
            self._outcomes[card_id] = Outcome.SKIPPED
        return card_id

    def record(self, card_id: str, outcome: Outcome) -> None:
        self._outcomes[card_id] = outcome

    def summary(self) -> str:
        counts = Counter(self._outcomes.values())
        return ", ".join(f"{counts[each]} {each}" for each in Outcome if counts[each])

    def _remaining(self, cards: Mapping[str, CardView]) -> set[str]:
        return {view.id for view in cards.values() if awaits_review(view)} - self._outcomes.keys()
