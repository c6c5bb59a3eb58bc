"""When the cards that `--each` made may start. These are pure functions of the board.

A follower waits for its pilots, but it is not their child: it has no need of their code. So it
never starts early on them, and it stays on the stack when one of them leaves.
"""

from collections.abc import Sequence
from dataclasses import dataclass

from board.cards import Card, Cards, State
from board.early_starts import unlanded_ancestors
from board.groups import by_group

# A group stops when so many of its latest cards have failed, and they are at least half of those.
MIN_FAILURES = 3
_LATEST = 10


@dataclass(frozen=True, slots=True)
class Hold:
    """Why a group starts no more cards: it waits for pilots, or too many cards have failed."""

    pilots: Sequence[Card] = ()
    failed: Sequence[Card] = ()


def pilots(group: Sequence[Card]) -> list[Card]:
    """The cards that the group's followers learn from.

    If all its pilots were cancelled or removed, the oldest follower stands in. Letting the others
    start would multiply the very mistake for which the pilot was taken back.
    """
    left = [card for card in group if card.state is not State.CANCELLED]
    return [card for card in left if card.is_pilot] or [c for c in left if c.is_follower][:1]


def pilot_ids(cards: Cards) -> set[str]:
    return {pilot.id for group in by_group(cards).values() for pilot in pilots(group)}


def is_accepted(pilot: Card) -> bool:
    return pilot.state is State.DONE and not pilot.awaits_approval


def held_back(cards: Cards) -> dict[str, Hold]:
    """The cards that may not start, by their ids. One that has begun always goes on."""
    held: dict[str, Hold] = {}
    for group in by_group(cards).values():
        if awaited := [pilot for pilot in pilots(group) if not is_accepted(pilot)]:
            hold, waiting = Hold(pilots=awaited), [card for card in group if card.is_follower]
            needed = {
                key for each in awaited for key in (each.id, *unlanded_ancestors(each, cards))
            }
            waiting = [card for card in waiting if card.id not in needed]
        elif failed := _run_of_failures(group):
            hold, waiting = Hold(failed=failed), [card for card in group if card.item]
        else:
            continue
        held |= {c.id: hold for c in waiting if c.state is State.QUEUED and not c.progress.claims}
    return held


def _run_of_failures(group: Sequence[Card]) -> list[Card]:
    """Cards start in the order in which they were added, so the last that ended are the latest."""
    ended = [card for card in group if card.item and card.state in (State.DONE, State.FAILED)]
    latest = ended[-_LATEST:]
    failed = [card for card in latest if card.state is State.FAILED]
    return failed if len(failed) >= max(MIN_FAILURES, len(latest) / 2) else []
