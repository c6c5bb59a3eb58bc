"""Which cards may be delivered. Everything that offers, lists or makes a delivery asks here."""

from collections.abc import Collection, Mapping
from dataclasses import replace

from board.cards import Card, Cards, State
from board.graph import parents_first

NOT_APPROVED = "it is not approved"
NOT_LANDED = "it has not landed"


def why_it_stays(card: Card, staying: Collection[str] = ()) -> str | None:
    """Why a delivery would leave the card behind, given the ids of other cards that stay."""
    # A delivery first lands the cards that wait in the merge queue.
    if card.state not in (State.DONE, State.MERGING):
        return NOT_LANDED
    if card.awaits_approval:
        return NOT_APPROVED
    parents = [parent for parent in card.spec.after if parent in staying]
    return f"it needs {', '.join(parents)}" if parents else None


def why_they_stay(cards: Cards, kept_back: Mapping[str, str] | None = None) -> dict[str, str]:
    """The reason of each card that stays, by its id. `kept_back` has the caller's own reasons."""
    reasons = dict(kept_back or {})
    for card in parents_first(cards):
        if not card.landing.delivered and (why := why_it_stays(card, reasons)):
            reasons.setdefault(card.id, why)
    return reasons


def may_go(cards: Cards) -> list[Card]:
    """The cards that a delivery would take, if their checks pass."""
    staying = why_they_stay(cards)
    return [c for c in cards.values() if not c.landing.delivered and c.id not in staying]


def all_needing_approval(cards: Cards) -> Cards:
    """The board under `review = "after"`, which also covers cards that landed before it was set."""
    return {
        card.id: replace(card, landing=replace(card.landing, needs_approval=True))
        if card.is_stacked
        else card
        for card in cards.values()
    }
