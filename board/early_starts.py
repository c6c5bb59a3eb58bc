"""Cards that start on a parent's finished work before it has landed. No I/O.

Such a card lands only after its parents, and only on the very work that it started on. If that work
changes, the card's agent gets the new work first.
"""

from collections.abc import Iterable, Sequence
from enum import Enum, auto

from board.cards import Card, Cards, EarlyStart, State, missing_parents

# A check that takes longer is worth working beside. It is long enough for most that fail at once.
SLOW_SECONDS = 3.0


class Consequence(Enum):
    """What follows for a card that started early, when a parent has moved."""

    NONE = auto()
    # The work that it started on has landed.
    CONFIRMED = auto()
    # Its agent stops, and keeps its work until the parent has finished again.
    STOPS = auto()
    # It has finished, and waits. Cards that started early on it stop.
    WAITS = auto()
    # It has finished, on work that has changed since.
    RETURNS = auto()
    # It has failed, on work that did not stand. That may have been the cause.
    RETRIES = auto()


def finished_head(card: Card) -> str | None:
    """The card's finished work, unless a person or its agent has yet to do something."""
    if card.state is State.RUNNING and card.branch.submitted and not card.is_paused:
        return card.branch.submitted.head
    return card.branch.head if card.state in (State.MERGING, State.DONE) else None


def early_start(card: Card, parents: Cards) -> tuple[EarlyStart, ...] | None:
    """The unlanded work that the card would start on now. None if a parent has not finished."""
    heads = {parent.id: finished_head(parent) for parent in missing_parents(card, parents)}
    found = tuple(EarlyStart(parent, head) for parent, head in heads.items() if head)
    return found if len(found) == len(heads) else None


def is_bound(card: Card, cards: Cards) -> bool:
    """Whether it stands on all its unlanded parents' work, and so hears of any change to that."""
    return len(started_early_on(card, cards)) == len(missing_parents(card, cards))


def started_early_on(card: Card, cards: Cards) -> list[str]:
    """The parents whose work it has, and that have yet to land."""
    started_on = {each.parent for each in card.branch.early}
    return [each.id for each in missing_parents(card, cards) if each.id in started_on]


def consequence(child: Card, parent: Card, *, parent_waits: bool = False) -> Consequence:
    """With `parent_waits`, the parent's own parent has taken back the work under it."""
    started_on = next((each.head for each in child.branch.early if each.parent == parent.id), None)
    head, has_landed = None if parent_waits else finished_head(parent), parent.state is State.DONE
    if not started_on:
        return Consequence.NONE
    if head == started_on:
        return Consequence.CONFIRMED if has_landed else Consequence.NONE
    if child.state is State.RUNNING:
        return Consequence.STOPS
    if child.state is State.FAILED:
        return Consequence.RETRIES
    if child.state not in (State.MERGING, State.REVIEW):
        return Consequence.NONE  # its next start brings the new work
    return Consequence.RETURNS if head or has_landed else Consequence.WAITS


def about_to_land(wanted: Iterable[Card], cards: Cards, limit: int) -> list[Card]:
    """Up to `limit` finished cards that need only their checks to land, each after its parents."""
    waiting = [card for card in wanted if card.state is not State.DONE and finished_head(card)]
    line: dict[str, Card] = {}
    while len(line) < limit and (card := _first_with_parents_in(line, waiting, cards)):
        line[card.id] = card
    return list(line.values())


def _first_with_parents_in(line: Cards, waiting: Sequence[Card], cards: Cards) -> Card | None:
    for card in waiting:
        if card.id not in line and all(each.id in line for each in missing_parents(card, cards)):
            return card
    return None


def unlanded_ancestors(card: Card, cards: Cards) -> set[str]:
    found, todo = set[str](), [card]
    while todo:
        new = [each for each in missing_parents(todo.pop(), cards) if each.id not in found]
        found.update(each.id for each in new)
        todo += new
    return found
