"""Keeps track of commits that were pushed, and have since left their stack.

A record outlives its card, so that a removed card is not forgotten in a pull request.
"""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any

import msgspec

from board.cards import Card, State
from board.store import Transaction
from board.store.facts import Fact, Pushed
from board.store.reader import Reader
from fleet.git.integration import branch_name

REJECTED = "it was rejected"


async def note_push(tx: Transaction, card: Card, place: str, *, is_joint: bool = True) -> Pushed:
    """Record that `place` has the card's commit, or is about to."""
    spec, commit = card.spec, str(card.landing.commit)
    record = Pushed(card.id, card.serial, spec.title, spec.base, commit, place, is_joint)
    await update(tx, {str(card.landing.identity): record})
    return record


async def note_withdrawal(tx: Transaction, card: Card, reason: str) -> None:
    """Call this with the card as it was on the stack."""
    request, identity = card.request, str(card.landing.identity)
    record = await tx.get_fact(Fact.PUSHED, identity)
    if request.is_joint and not record:  # another board pushed it
        place = f"The remote's {branch_name(card.spec.base)}"
        record = await note_push(tx, card, place)
    elif not request.is_joint and request.is_active and (request.pushed or request.pushing):
        record = await note_push(tx, card, "A pull request", is_joint=False)
        record = replace(record, number=request.number if request.is_open else 0)
    if record:
        place = request.url if request.is_open and request.url else record.place
        commit = str(card.landing.commit)
        await update(tx, {identity: record}, reason=reason, place=place, commit=commit)


async def withdrawn(board: Reader) -> dict[str, Pushed]:
    """The records of the commits that have left their stack, by their identities."""
    if identities := await board.fact_keys(Fact.PUSHED):
        identities &= await board.fact_keys(Fact.WITHDRAWN)
    return {each: await board.get_fact(Fact.PUSHED, each) for each in sorted(identities)}


async def unwanted(board: Reader) -> dict[str, Pushed]:
    """Those that a person has taken back, and that the remote still offers for merging."""
    return {
        identity: record
        for identity, record in (await withdrawn(board)).items()
        if record.is_offered and is_taken_back(record, await card_of(board, record))
    }


def is_taken_back(record: Pushed, card: Card | None) -> bool:
    """False for a card that only has a conflict or a comment to deal with."""
    return not card or card.state is State.CANCELLED or record.reason == REJECTED


async def card_of(board: Reader, record: Pushed) -> Card | None:
    """None if it was removed, even if another card now has its id."""
    card = await board.find(record.card)
    return card if card and card.serial == record.serial else None


async def update(tx: Transaction, records: Mapping[str, Pushed], **changes: Any) -> None:
    for identity, record in records.items():
        await tx.set_fact(Fact.PUSHED, identity, msgspec.to_builtins(replace(record, **changes)))


async def forget(tx: Transaction, delivered: Iterable[Card]) -> None:
    """Drop what is of no more use once these cards are delivered."""
    cards = {card.serial: card for card in delivered}
    earlier = [
        identity
        for identity, record in (await withdrawn(tx) if cards else {}).items()
        if record.serial in cards and not (record.is_offered and record.reason == REJECTED)
    ]
    for identity in (*earlier, *(card.landing.identity for card in cards.values())):
        await tx.delete_fact(Fact.PUSHED, str(identity))


def warning(record: Pushed) -> str:
    """What to tell the user of work that `unwanted` has returned."""
    return (
        f"{record.place} still has {record.card}, so do not merge it. "
        f"`{record.next_step}` takes it out.\n{record.problem}"
    ).rstrip()
