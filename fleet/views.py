"""Cards as every surface shows them."""

from dataclasses import asdict, dataclass
from typing import Any

from board import ordering
from board.cards import Card, Cards, Need, State, missing_parents, status
from fleet.git import card_branch


@dataclass(frozen=True, slots=True)
class CardView:
    card: Card
    status: str
    # Why it failed, or what it waits for.
    reason: str | None

    @property
    def id(self) -> str:
        return self.card.id

    @property
    def verdict(self) -> str:
        return "verified" if self.card.landing.checked else "unchecked"

    @property
    def next_step(self) -> str | None:
        """What a person can type to move it on."""
        card_id = self.card.id
        settle = f"fleet approve {card_id} or fleet reject {card_id} -m TEXT"
        match self.card.state, self.card.need:
            case State.BLOCKED, Need.ANSWER:
                return f"fleet answer {card_id} TEXT"
            case State.BLOCKED, _:
                return settle
            case State.REVIEW, _:
                return f"fleet diff {card_id}, then {settle}"
            case State.DRAFT, _:
                return f"fleet approve {card_id}"
            case State.FAILED, _:
                return f"fleet log {card_id}, then fleet retry {card_id}"
        return None

    def as_json(self) -> dict[str, Any]:
        """Users script against these fields."""
        card, done = self.card, self.card.state is State.DONE
        return {
            "id": card.id,
            **asdict(card.spec),
            "status": self.status,
            "reason": self.reason,
            "need": card.need,
            "attempts": card.progress.attempts,
            "branch": f"{card_branch.FOLDER}/{card.id}"
            if card.branch.started and not done
            else None,
            "commit": card.landing.commit,
            "checked": card.landing.checked if done else None,
            "summary": card.branch.summary,
            "files": card.branch.files,
            "usage": asdict(card.spent.usage),
            "cache": asdict(card.spent.cache) if card.spent.cache.total else None,
            "cost": card.spent.cost,
            "winner": card.progress.winner,
        }


def views(cards: Cards) -> dict[str, CardView]:
    ahead = ordering.holders(cards)
    return {c.id: CardView(c, status(c, cards), _reason(c, cards, ahead)) for c in cards.values()}


def _reason(card: Card, cards: Cards, ahead: Cards) -> str | None:
    if card.state not in (State.QUEUED, State.MERGING):
        return card.reason
    if parents := missing_parents(card, cards):
        return "waits for " + ", ".join(map(_named, parents))
    if card.state is State.QUEUED and (other := ordering.in_the_way(card, ahead)):
        return f"lets {_named(other)} go first, since their work overlaps"
    return card.reason


def _named(card: Card) -> str:
    """With its state, if it will not move on by itself."""
    on_its_way = card.state in (State.QUEUED, State.RUNNING, State.MERGING)
    return card.id if on_its_way else f"{card.id} ({card.state})"
