"""Which of a group's finished cards are like their pilot, and why the others are odd. No I/O.

A card that is alike can be approved unread, so any doubt makes it odd.
"""

from collections.abc import Iterator, Sequence

from board.cards import Card, Cards, State
from board.evidence import REVIEW_REQUESTED, Evidence
from board.groups import by_group
from board.pilots import pilots
from board.shapes import differences


def oddities(cards: Cards) -> dict[str, tuple[str, ...]]:
    """Why each follower with unapproved work is odd, by its id. One that is alike has no reason.

    While a pilot is being reworked there is nothing to compare with, and its group is left out.
    """
    found = {}
    for group in by_group(cards).values():
        models = pilots(group)
        if models and all(each.state in (State.REVIEW, State.DONE) for each in models):
            ids = {each.id for each in models}
            for card in group:
                if card.item and card.id not in ids and _is_unapproved(card):
                    found[card.id] = why_odd(card, models)
    return found


def why_odd(card: Card, models: Sequence[Card]) -> tuple[str, ...]:
    """It has to be like one of the pilots, and is compared with the nearest."""
    # Such a diff may hold a secret, so none of it is quoted.
    if card.branch.flags:
        return (f"it is flagged: {'; '.join(card.branch.flags)}",)
    if card.state is State.REVIEW and card.reason != REVIEW_REQUESTED.text:
        return (f"it is held: {card.reason}",)
    compared = ([*_unlike(card.branch.evidence, each.branch.evidence)] for each in models)
    return (*min(compared, key=len), *_doubts(card))


def is_vouched_for(pilot: Card) -> bool:
    """Whether a person has approved the work that the pilot has now, or has delivered it."""
    return pilot.state is State.DONE and (pilot.landing.approved or pilot.landing.delivered)


def _is_unapproved(card: Card) -> bool:
    return card.has_work_to_review and not card.landing.approved


def _unlike(own: Evidence | None, pilot: Evidence | None) -> Iterator[str]:
    if not (own and own.shape and pilot and pilot.shape):
        yield f"{'its pilot' if own and own.shape else 'it'} was not graded here"
        return
    yield from differences(own.shape, pilot.shape)
    if own.grade.rank > pilot.grade.rank:
        yield f"it is {own.grade}, and the pilot is {pilot.grade}"


def _doubts(card: Card) -> Iterator[str]:
    if evidence := card.branch.evidence:
        yield from (each.heading for each in evidence.findings)
        if evidence.remaining:
            yield "its evidence is not complete yet"
    # Its shape cannot show that it has done what the person asked for.
    if card.reviewed.last and not card.reviewed.approved:
        yield "you have sent it back before"
