"""Groups: cards that share a name. Like ids, those names are not case-sensitive. No I/O."""

from collections import defaultdict

from board.cards import Card, Cards
from board.errors import InvalidInput


def group_of(card: Card) -> str | None:
    return card.spec.group and card.spec.group.lower()


def by_group(cards: Cards) -> dict[str, list[Card]]:
    """Each group's cards, oldest first."""
    groups = defaultdict(list)
    for card in cards.values():
        if name := group_of(card):
            groups[name].append(card)
    return dict(groups)


def members(cards: Cards, name: str) -> list[Card]:
    groups = by_group(cards)
    if found := groups.get(name.lower()):
        return found
    known = f"The groups are: {', '.join(groups)}." if groups else "`fleet add --group` makes one."
    raise InvalidInput(f"No card is in the group {name[:80]!r}.", known)
