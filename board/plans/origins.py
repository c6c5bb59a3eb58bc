"""Tells which cards on the board a plan has added before. No I/O.

Most backlogs number their items from 1, so an equal id does not show that two items are the same.
The board therefore remembers where each plan was, and which cards are its own.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from enum import IntEnum, auto
from pathlib import PurePath

from board.cards import CLOSED, Cards, Spec
from board.ids import as_id
from board.plans.reading import Plan

# A file holds another backlog now if it has so many numbered items, and none is as it was.
_ENOUGH_TO_BE_REPLACED = 3
_PREFIX_CHARS = 20
_COMMON_FOLDERS = ("tasks", "specs", "backlog")


@dataclass(frozen=True)
class Origin:
    """A plan that has been imported."""

    # Where it was last read. None if it has only come from standard input.
    path: str | None = None
    # What the ids of its new cards start with.
    prefix: str = ""
    # Each card's id, by the id that the plan has for it, in lower case.
    cards: Mapping[str, str] = field(default_factory=dict)
    brief: str = ""


class _Place(IntEnum):
    """Where an origin's file is, seen from the plan that is being imported."""

    HERE = auto()
    # It has been moved or deleted, or one of the two has no file.
    UNKNOWN = auto()
    ELSEWHERE = auto()


def find(
    plan: Plan,
    path: str | None,
    known: Sequence[Origin],
    board: Cards,
    exists: Callable[[str], bool],
) -> tuple[Origin, list[Origin]]:
    """The origin whose cards the plan may change, and the other origins."""

    def place_of(origin: Origin) -> _Place:
        if path and origin.path == path:
            return _Place.HERE
        return _Place.ELSEWHERE if path and origin.path and exists(origin.path) else _Place.UNKNOWN

    items, own, others = _Items(plan, board), Origin(path), list[Origin]()
    known = [replace(o, cards={n: c for n, c in o.cards.items() if c in board}) for o in known]
    judged = [(each, items.likeness(each, place_of(each))) for each in known if each.cards]
    for origin, likeness in sorted(judged, key=lambda pair: pair[1].rank):
        if likeness.is_same and own.cards.keys().isdisjoint(origin.cards):
            cards = {**own.cards, **origin.cards}
            own = Origin(
                own.path or origin.path,
                own.prefix or origin.prefix,
                cards,
                own.brief or origin.brief,
            )
        else:
            others.append(replace(origin, path=None) if origin.path == path else origin)
    own = replace(own, cards={**items.adopted(own, known), **own.cards})
    taken = (items.by_id.keys() - own.cards.keys()) & {card_id.casefold() for card_id in board}
    if taken and not own.prefix:
        own = replace(own, prefix=_new_prefix(path, others, board))
    return own, others


def shared_brief(own: Origin, others: Sequence[Origin], board: Cards) -> str:
    """All cards get one brief. Another plan's stays in it while that plan has work left."""
    if not own.cards:  # a plan that is only a brief is meant for the whole board
        return own.brief
    at_work = (o for o in others if any(board[c].state not in CLOSED for c in o.cards.values()))
    return "\n\n".join(dict.fromkeys(each.brief for each in (*at_work, own) if each.brief))


def by_title(origin: Origin, plan: Plan, board: Cards) -> defaultdict[str, list[str]]:
    """The cards that an entry with no id may stand for, by their titles. The oldest is last."""
    named = {each.card.id.casefold() for each in plan.entries if each.card.id}
    free, found = {c for name, c in origin.cards.items() if name not in named}, defaultdict(list)
    for card in reversed(list(board.values())):
        if card.id in free:
            found[card.spec.title.casefold()].append(card.id)
    return found


@dataclass(frozen=True)
class _Likeness:
    """How many of a plan's items could be compared with an origin's cards, and how many agree."""

    place: _Place
    compared: int
    alike: int

    @property
    def is_same(self) -> bool:
        match self.place:
            case _Place.HERE:
                return self.alike > 0 or self.compared < _ENOUGH_TO_BE_REPLACED
            case _Place.UNKNOWN:
                return 2 * self.alike >= self.compared > 0
            case _Place.ELSEWHERE:
                return 2 * self.alike > self.compared

    @property
    def rank(self) -> tuple[bool, float]:
        """The likeliest comes first."""
        return self.place is not _Place.HERE, -self.alike / max(self.compared, 1)


class _Items:
    """A plan's items, including those that have ended."""

    def __init__(self, plan: Plan, board: Cards) -> None:
        self._plan, self._board = plan, board
        specs = [
            (each.card.id, Spec(each.card.title.strip(), each.card.body)) for each in plan.entries
        ]
        self.by_id = {name.casefold(): spec for name, spec in (*plan.ended.items(), *specs) if name}
        self._without_id = [spec for name, spec in specs if not name]
        self._bodies = Counter(spec.body for spec in self.by_id.values())

    def likeness(self, origin: Origin, place: _Place) -> _Likeness:
        shared = origin.cards.keys() & self.by_id
        alike = sum(self._is_alike(n, self._board[origin.cards[n]].spec, place) for n in shared)
        alike += sum(
            place is not _Place.ELSEWHERE or _agree(item.body, self._board[card_id].spec.body)
            for item, card_id in self._with_equal_titles(origin)
        )
        # An item with no id counts against the origin if that has no card with its title.
        by_titles = min(len(self._without_id), len(origin.cards) - len(shared))
        return _Likeness(place, len(shared) + (0 if place is _Place.HERE else by_titles), alike)

    def adopted(self, own: Origin, known: Sequence[Origin]) -> dict[str, str]:
        """The plan's among the cards with no origin: an older fleet or a person added those."""
        claimed = {card_id for each in known for card_id in each.cards.values()}
        free = {each.casefold(): each for each in self._board if each not in claimed}
        named = {n: free[n] for n in self.by_id if n in free and n not in own.cards}
        alike = sum(
            self._is_alike(n, self._board[c].spec, _Place.UNKNOWN) for n, c in named.items()
        )
        # A plan that has a prefix is known to share its ids with cards that are not its own.
        if own.prefix or not _Likeness(_Place.UNKNOWN, len(named), alike).is_same:
            named = {}
        titled = self._with_equal_titles(Origin(cards=free | dict(own.cards)))
        return named | {c.casefold(): c for _, c in titled if c not in claimed}

    def _with_equal_titles(self, origin: Origin) -> list[tuple[Spec, str]]:
        cards = by_title(origin, self._plan, self._board) if self._without_id else {}
        found = ((item, cards.get(item.title.casefold())) for item in self._without_id)
        return [(item, same.pop()) for item, same in found if same]

    def _is_alike(self, name: str, card: Spec, place: _Place) -> bool:
        item = self.by_id[name]
        if item.body and item.body == card.body and self._bodies[item.body] == 1:
            return True
        ours, theirs = _words(item.title), _words(card.title)
        if place is _Place.ELSEWHERE:
            return ours == theirs and _agree(item.body, card.body)
        is_a_number = re.search(r"\d[a-z]?$", name)
        return not is_a_number or ours <= theirs or theirs <= ours


def _agree(body: str, other: str) -> bool:
    """Whether one could be the other after an edit."""
    ours, theirs = _words(body), _words(other)
    return 3 * len(ours & theirs) >= 2 * min(len(ours), len(theirs))


def _words(text: str) -> set[str]:
    return set(re.findall(r"\w+", text.casefold()))


def _new_prefix(path: str | None, others: Sequence[Origin], board: Cards) -> str:
    """The name of the plan's folder or file, where that sets it apart from the other plans."""

    def names_in(path: str | None) -> list[str]:
        file = PurePath(path or "")
        folders = file.parent.parts[-1:] if file.is_absolute() else file.parent.parts
        shown = (each for each in (*folders, file.stem) if not each.startswith("."))
        names = (as_id(each[:_PREFIX_CHARS]).lower() for each in shown)
        return [each for each in names if each and each not in _COMMON_FOLDERS]

    theirs = {name for each in others for name in names_in(each.path)}
    name = next((each for each in names_in(path) if each not in theirs), None)
    number = 1 if name else 2
    while True:
        prefix = f"{name or 'plan'}{number if number > 1 else ''}-"
        if not any(card_id.lower().startswith(prefix) for card_id in board):
            return prefix
        number += 1
