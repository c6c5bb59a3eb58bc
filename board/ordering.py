"""Which cards start next, and which merge next. These are pure functions of the board."""

from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import replace

from board import globs
from board.cards import Card, Cards, State, awaited_elsewhere, is_ready, missing_parents
from board.early_starts import is_bound, unlanded_ancestors
from board.pilots import held_back

_AT_WORK = (State.RUNNING, State.BLOCKED, State.REVIEW, State.MERGING)
# After this many collisions, the merge queue waits until the card has been reworked.
_MAX_COLLISIONS = 2


def startable(cards: Cards, scope: Collection[str], paths: Mapping[str, int]) -> Iterator[Card]:
    """The cards of `scope` that may start together, best first, given their remaining paths."""
    ready = [card for card in _queued(cards, scope) if is_ready(card, cards)]
    ahead = holders(cards)
    taken = globs.Stems(glob for card in ahead.values() for glob in card.spec.touches)
    for card in _best_first(ready, paths):
        may_wait = card.progress.collisions or taken.may_overlap(card.spec.touches)
        if not (may_wait and in_the_way(card, ahead)):
            taken.add(card.spec.touches)
            ahead[card.id] = replace(card, state=State.RUNNING)
            yield card


def startable_early(
    cards: Cards, scope: Collection[str], paths: Mapping[str, int], line: Collection[str]
) -> Iterator[Card]:
    """The cards whose missing parents are all in `line`, to start one at a time, best first."""
    early = [
        card
        for card in _queued(cards, scope)
        # Forks stay on the commit that they started from, so they need one that is final.
        if not card.is_racing
        and (parents := missing_parents(card, cards))
        and all(parent.id in line for parent in parents)
    ]
    ahead = holders(cards) if early else {}
    for card in _best_first(early, paths):
        under_it = unlanded_ancestors(card, cards)
        others = {key: other for key, other in ahead.items() if key not in under_it}
        if all(is_bound(cards[each], cards) for each in under_it) and not in_the_way(card, others):
            yield card


def _queued(cards: Cards, scope: Collection[str]) -> list[Card]:
    """The queued cards of `scope`, less those that a group or another repository holds back."""
    held = held_back(cards)
    queued = (c for c in cards.values() if c.state is State.QUEUED and not awaited_elsewhere(c))
    return [card for card in queued if card.id in scope and card.id not in held]


def _best_first(ready: Iterable[Card], paths: Mapping[str, int]) -> list[Card]:
    return sorted(
        ready, key=lambda c: (not c.progress.underway, -c.spec.priority, -paths[c.id], c.serial)
    )


def holders(cards: Cards) -> dict[str, Card]:
    """The cards in progress, which an overlapping card may have to wait for."""
    return {
        card.id: card
        for card in cards.values()
        if _is_in_progress(card)
        and (card.state is State.RUNNING or not missing_parents(card, cards))
    }


def _is_in_progress(card: Card) -> bool:
    if card.state is State.QUEUED or card.is_paused:
        return card.progress.underway
    return card.state in _AT_WORK


def in_the_way(card: Card, ahead: Cards) -> Card | None:
    """The card that must land, fail or be cancelled before this ready one starts."""
    if not (card.progress.collisions or card.spec.touches):
        return None
    return next((other for other in ahead.values() if _must_follow(card, other)), None)


def _must_follow(card: Card, other: Card) -> bool:
    if other.id == card.id:
        return False
    if card.progress.collisions and other.progress.collisions:
        # If both were reworked against the same tip, the second would collide again.
        if other.state is State.REVIEW:  # a review may take days, so only nearby cards wait
            return not _folders(card).isdisjoint(_folders(other))
        return other.state in (State.RUNNING, State.MERGING)
    return not card.progress.underway and globs.overlap(card.spec.touches, other.spec.touches)


def _folders(card: Card) -> set[str]:
    return {path.rpartition("/")[0] or path for path in card.branch.files}


def mergeable(cards: Cards, scope: Collection[str]) -> list[Card]:
    """The next batch for the merge queue. Cards that have collided before go first."""
    ours = [card for card in cards.values() if card.id in scope]
    if any(
        card.state is State.RUNNING and card.progress.collisions >= _MAX_COLLISIONS for card in ours
    ):
        return []
    merging = [c for c in ours if c.state is State.MERGING and not missing_parents(c, cards)]
    return sorted(
        merging, key=lambda card: (-card.progress.collisions, -card.spec.priority, card.serial)
    )
