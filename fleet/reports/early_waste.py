"""Counts the tokens that cards spent on a parent's unlanded work, which then changed or failed."""

from collections import defaultdict

from board.events import (
    CardCancelled,
    CardFailed,
    CardLanded,
    CardStarted,
    Event,
    ModelReplied,
    ToolResult,
)
from board.usage import Usage
from fleet.reports.spans import Log


def started_early(event: Event) -> bool:
    return isinstance(event, CardStarted) and bool(event.early_on)


def wasted_early(log: Log) -> defaultdict[str, Usage]:
    """By card. A card keeps its files, so some of that work may still have been of use."""
    wasted, at_stake = defaultdict[str, Usage](Usage), dict[str, Usage]()
    # For each card with tokens at stake, the parents under it that have yet to land.
    stands_on: dict[str, set[str]] = {}

    def lose_work_of(parent: str) -> None:
        for child in [child for child, parents in stands_on.items() if parent in parents]:
            if stands_on.pop(child, None):
                wasted[child] += at_stake.pop(child, Usage())
                lose_work_of(child)

    for event in log.events:
        card = event.card or ""
        match event:
            case CardStarted() if event.early_on:
                stands_on[card] = set(event.early_on)
            case ModelReplied() if stands_on.get(card):
                at_stake[card] = at_stake.get(card, Usage()) + event.usage
            case ToolResult(commit=str()) | CardFailed() | CardCancelled():
                lose_work_of(card)
            case CardLanded():
                for parents in stands_on.values():
                    parents.discard(card)
                stands_on = {child: parents for child, parents in stands_on.items() if parents}
                at_stake = {child: used for child, used in at_stake.items() if child in stands_on}
    return wasted
