"""The inbox: all that waits for a person, in the order in which to deal with it."""

from collections.abc import Mapping, Sequence
from enum import StrEnum

from board.cards import State
from fleet.views.card import CardView
from fleet.views.groups import GroupView, Row, rows_of

# The group's own row leads to the rest.
_APART_FROM_A_GROUP = 3


class Section(StrEnum):
    QUESTIONS = "Questions"
    DOUBTS = "Doubts"
    FAILURES = "Failures"
    PAUSED = "Paused"
    TO_READ = "To read"
    GROUPS = "Groups"
    DRAFTS = "Drafts"
    PROVEN = "Proven"


# Where something has gone wrong or stands still. The other sections are routine.
STUCK = (Section.QUESTIONS, Section.DOUBTS, Section.FAILURES, Section.PAUSED)


def section_of(view: CardView) -> Section | None:
    if view.card.is_paused:
        return Section.PAUSED
    if view.awaits_review:
        if view.is_doubtful or view.oddities:
            return Section.DOUBTS
        return Section.PROVEN if view.is_proven and not view.is_pilot else Section.TO_READ
    by_state = {
        State.BLOCKED: Section.QUESTIONS,
        State.FAILED: Section.FAILURES,
        State.DRAFT: Section.DRAFTS,
    }
    return by_state.get(view.card.state)


def sections(
    cards: Mapping[str, CardView], groups: dict[str, GroupView], to_review: Sequence[str]
) -> dict[Section, list[Row]]:
    """A group is one row, and the first few cards that its row cannot speak for have their own."""
    found: dict[Section, list[Row]] = {section: [] for section in Section}
    apart: list[CardView] = []
    for row in rows_of(cards.values(), groups):
        if isinstance(row, CardView):
            apart.append(row)
        elif not row.is_over:
            found[Section.GROUPS].append(row)
            apart += row.to_look_at[:_APART_FROM_A_GROUP]
    place = {card_id: n for n, card_id in enumerate(to_review)}
    for view in sorted(apart, key=lambda each: place.get(each.id, 0)):
        if section := section_of(view):
            found[section].append(view)
    return found
