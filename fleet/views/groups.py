"""A group as people see it: one row with its progress, and the few cards that need a look."""

import re
from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from board.cards import State
from board.groups import group_of
from board.likeness import is_vouched_for
from board.shapes import ITEM
from fleet.formatting import count, listed
from fleet.views.card import CardView
from fleet.views.stages import Lane, Stage, Tone

_LANES = (Lane.NEEDS_YOU, Lane.RUNNING, Lane.READY, Lane.BACKLOG, Lane.DONE)
_BY_URGENCY = sorted(Stage, key=lambda each: (_LANES.index(each.lane), each.tone is not Tone.BAD))


@dataclass(frozen=True)
class GroupView:
    name: str
    cards: Sequence[CardView]

    @property
    def id(self) -> str:
        """Its name among the ids of cards, none of which ends like this."""
        return f"{self.name}/"

    @cached_property
    def title(self) -> str:
        """The title of its template, or else those of its first cards."""
        if not (card := next((view.card for view in self.cards if view.card.item), None)):
            return listed([view.card.spec.title for view in self.cards], 2)
        return re.sub(rf"(?<!\w){re.escape(card.item or ITEM)}(?!\w)", ITEM, card.spec.title)

    @cached_property
    def counts(self) -> dict[Stage, int]:
        """How many cards are at each stage, the most urgent first."""
        counts = Counter(view.stage for view in self.cards)
        return {stage: counts[stage] for stage in _BY_URGENCY if counts[stage]}

    @property
    def stage(self) -> Stage:
        return next(iter(self.counts))

    @cached_property
    def landed(self) -> int:
        return sum(view.card.state is State.DONE for view in self.cards)

    @property
    def total(self) -> int:
        return len(self.cards) - self.counts.get(Stage.CANCELLED, 0)

    @cached_property
    def odd(self) -> list[CardView]:
        return [view for view in self.cards if view.oddities]

    @cached_property
    def alike(self) -> list[CardView]:
        """The cards that await a review, and can be approved together."""
        return [view for view in self.cards if view.is_alike]

    @cached_property
    def unapproved_pilots(self) -> list[CardView]:
        return [view for view in self.cards if view.is_pilot and not is_vouched_for(view.card)]

    @cached_property
    def to_look_at(self) -> list[CardView]:
        """The cards that its row cannot speak for: stuck ones first, then pilots and odd ones."""
        found = (
            view
            for view in self.cards
            if view.oddities
            or (view.needs_person and not view.is_alike and view.stage is not Stage.DRAFT)
        )
        return sorted(found, key=lambda view: (view.card.has_work_to_review, not view.is_pilot))

    @property
    def is_over(self) -> bool:
        return self.counts.keys() <= {Stage.DELIVERED, Stage.CANCELLED}

    @cached_property
    def progress(self) -> list[tuple[str, Tone]]:
        """In parts, such as "28/30 landed" and "2 running"."""
        parts = [(f"{self.landed:,}/{self.total:,} landed", Tone.PLAIN)]
        parts += [(f"{n:,} {s}", s.tone) for s, n in self.counts.items() if s is not Stage.LANDED]
        parts += [(f"{len(self.odd):,} odd", Tone.NEEDS_YOU)] if self.odd else []
        return parts + ([(f"{len(self.alike):,} alike", Tone.GOOD)] if self.alike else [])

    @property
    def in_brief(self) -> str:
        return ", ".join(text for text, _ in self.progress)

    @cached_property
    def reason(self) -> str | None:
        """Why it starts no more cards."""
        return next((f"each other card {v.reason}" for v in self.cards if v.is_held_back), None)

    @property
    def next_step(self) -> str | None:
        """What a person can type to move many of its cards on."""
        if self.alike:
            first = "".join(f"fleet approve {view.id}, then " for view in self.unapproved_pilots)
            cards = count(len(self.alike), "card")
            return f"{first}fleet approve --group {self.name} --alike, for {cards} like the pilot"
        if Stage.DRAFT in self.counts and not any(v.card.has_work_to_review for v in self.cards):
            return f"fleet approve --group {self.name}"
        return None

    def as_json(self) -> dict[str, Any]:
        """Users script against these fields."""
        return {
            "name": self.name,
            "title": self.title,
            "total": self.total,
            "landed": self.landed,
            "counts": self.counts,
            "pilots": [view.id for view in self.cards if view.is_pilot],
            "alike": [view.id for view in self.alike],
            "odd": {view.id: view.oddities for view in self.odd},
            "reason": self.reason,
            "next_step": self.next_step,
        }


Row = CardView | GroupView


def groups_of(cards: Iterable[CardView]) -> dict[str, GroupView]:
    """By their names in lower case, oldest first."""
    members: dict[str, list[CardView]] = {}
    for view in cards:
        if name := group_of(view.card):
            members.setdefault(name, []).append(view)
    return {name: GroupView(name, views) for name, views in members.items()}


def apart(cards: Collection[CardView]) -> tuple[list[CardView], list[GroupView]]:
    """The rows of these cards, by their kind."""
    rows = rows_of(cards, groups_of(cards))
    singles = [row for row in rows if isinstance(row, CardView)]
    return singles, [row for row in rows if isinstance(row, GroupView)]


def rows_of(cards: Iterable[CardView], groups: dict[str, GroupView]) -> list[Row]:
    """The cards, with each group of several in the place of the first of its cards."""
    rows: dict[str, Row] = {}
    for view in cards:
        group = groups.get(group_of(view.card) or "")
        row = group if group and len(group.cards) > 1 else view
        rows.setdefault(row.id, row)
    return list(rows.values())
