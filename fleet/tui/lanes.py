"""Draws a dependency graph in the style of `git log --graph`, with one row for each card.

A lane is a vertical line, held as the set of cards that it leads down to.
Lanes that lead to the same cards are joined, so forty parents of one child take only two lanes.
"""

import heapq
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass

NODE = "●"

# Indexed by four bits: whether the cell leads up, down, left and right.
_JOINTS = " ───│╭╮┬│╰╯┴│├┤┼"

_Lane = frozenset[str]


@dataclass(frozen=True, slots=True)
class Row:
    card: str
    # The card's line, with NODE where its status mark goes, and the line below it.
    line: str
    below: str


def draw(parents: Mapping[str, Sequence[str]]) -> list[Row]:
    children: dict[str, list[str]] = {card: [] for card in parents}
    for card, card_parents in parents.items():
        for parent in card_parents:
            children[parent].append(card)

    def in_order(order: Iterable[str]) -> list[Row]:
        lanes: list[_Lane] = []
        return [_row(card, frozenset(children[card]), lanes) for card in order]

    # Depth-first order suits trees, and creation order suits interlinked chains. Use the narrower.
    drawings = (in_order(_order(parents, children, deep=deep)) for deep in (True, False))
    return min(drawings, key=lambda rows: sum(len(row.below) for row in rows))


def _order(
    parents: Mapping[str, Sequence[str]], children: Mapping[str, list[str]], *, deep: bool
) -> Iterator[str]:
    age = {card: number for number, card in enumerate(parents)}
    missing = {card: len(card_parents) for card, card_parents in parents.items()}
    pending = [(0, age[card], card) for card in parents if not missing[card]]
    while pending:
        depth, _, card = heapq.heappop(pending)
        yield card
        for child in children[card]:
            missing[child] -= 1
            if not missing[child]:
                heapq.heappush(pending, (depth - deep, age[child], child))


def _row(card: str, waiting: _Lane, lanes: list[_Lane]) -> Row:
    incoming = [index for index, lane in enumerate(lanes) if card in lane]
    lanes.append(_Lane())
    above = list(lanes)
    lanes[:] = [lane - {card} for lane in lanes]
    own = next(index for index in (*incoming, *range(len(lanes))) if not lanes[index])
    line = _line(above, lanes, {own, *incoming})
    line = f"{line[: 2 * own]}{NODE}{line[2 * own + 1 :]}"

    same_lanes = [index for index, lane in enumerate(lanes) if waiting and lane == waiting]
    lanes[own] = waiting
    above = list(lanes)
    if same_lanes:
        lanes[max(own, same_lanes[0])] = _Lane()
    below = _line(above, lanes, {own, same_lanes[0]} if same_lanes else set())
    while lanes and not lanes[-1]:
        lanes.pop()
    return Row(card, line.rstrip(), below.rstrip())


def _line(above: Sequence[_Lane], below: Sequence[_Lane], joined: set[int]) -> str:
    """Draw one line. A horizontal bar connects the joined lanes, and passes behind the others."""
    first, last = (min(joined), max(joined)) if joined else (0, 0)
    cells = []
    for index, (up, down) in enumerate(zip(above, below, strict=True)):
        crosses = index not in joined and up
        left, right = first < index <= last, first <= index < last
        joint = _JOINTS[8 * bool(up) + 4 * bool(down) + 2 * left + right]
        cells.append(("│" if crosses else joint) + ("─" if right else " "))
    return "".join(cells)
