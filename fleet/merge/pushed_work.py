"""Keeps track of commits that were pushed, and have since left their stack.

A record outlives its card, so that a removed card is not forgotten in a pull request. Its key is
the commit's identity, with a suffix for a card's own pull request, since a commit can be in both.
"""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any

import msgspec

from board.cards import Card, RequestState, State
from board.store import Transaction
from board.store.facts import Fact, Pushed
from board.store.reader import Reader
from fleet.git.integration import branch_name

REJECTED = "it was rejected"
REOPENED = "a decision has reopened it"
# The reasons for which a person has sent a card back to its agent.
_SENT_BACK = (REJECTED, REOPENED)
_OWN = "/own"


def identity_of(key: str) -> str:
    return key.removesuffix(_OWN)


async def note_push(
    tx: Transaction, card: Card, place: str, *, is_joint: bool = True, group: str | None = None
) -> None:
    """Record that `place` has the card's commit, or is about to."""
    spec, commit = card.spec, str(card.landing.commit)
    number = card.request.number if card.request.state is RequestState.OPEN else 0
    record = Pushed(card.id, card.serial, spec.title, spec.base, commit, place, is_joint, number)
    await update(tx, {f"{card.landing.identity}{'' if is_joint else _OWN}": record}, group=group)


async def group_request_of(board: Reader, card: Card) -> str | None:
    """The group whose joint request the landed card was last pushed to, if it was a group's."""
    record = await board.get_fact(Fact.PUSHED, str(card.landing.identity))
    return record.group if record else None


async def note_own_request(tx: Transaction, card: Card) -> None:
    url = card.request.state is RequestState.OPEN and card.request.url
    await note_push(tx, card, url or "A pull request", is_joint=False)


async def note_withdrawal(tx: Transaction, card: Card, reason: str) -> None:
    """Call this with the card as it was on the stack."""
    request, identity = card.request, str(card.landing.identity)
    if request.is_joint and (request.url or not await tx.get_fact(Fact.PUSHED, identity)):
        place = request.url or f"The remote's {branch_name(card.spec.base)}"
        await note_push(tx, card, place, group=await group_request_of(tx, card))
    if request.is_active and (request.pushed or request.pushing):
        await note_own_request(tx, card)
    for key in (identity, identity + _OWN):
        if record := await tx.get_fact(Fact.PUSHED, key):
            await update(tx, {key: record}, reason=reason, commit=str(card.landing.commit))


async def withdrawn(board: Reader) -> dict[str, Pushed]:
    """The records of the commits that have left their stack, by their keys."""
    keys = sorted(await board.fact_keys(Fact.PUSHED))
    left = await board.fact_keys(Fact.WITHDRAWN) if keys else set()
    return {key: await board.get_fact(Fact.PUSHED, key) for key in keys if identity_of(key) in left}


async def unwanted(board: Reader) -> dict[str, Pushed]:
    """Those that a person has taken back, and that the remote still offers for merging."""
    return {
        key: record
        for key, record in (await withdrawn(board)).items()
        if record.is_offered and is_taken_back(record, await card_of(board, record))
    }


def is_taken_back(record: Pushed, card: Card | None) -> bool:
    """False for a card that only has a conflict or a comment to deal with."""
    return not card or card.state is State.CANCELLED or record.reason in _SENT_BACK


async def card_of(board: Reader, record: Pushed) -> Card | None:
    """None if it was removed, even if another card now has its id."""
    card = await board.find(record.card)
    return card if card and card.serial == record.serial else None


async def update(tx: Transaction, records: Mapping[str, Pushed], **changes: Any) -> None:
    for key, record in records.items():
        await tx.set_fact(Fact.PUSHED, key, msgspec.to_builtins(replace(record, **changes)))


async def forget(tx: Transaction, delivered: Iterable[Card]) -> None:
    """Drop what is of no more use once these cards are delivered."""
    cards = {card.serial: card for card in delivered}
    for key, record in (await withdrawn(tx) if cards else {}).items():
        if record.serial in cards and not (record.is_offered and record.reason in _SENT_BACK):
            await tx.delete_fact(Fact.PUSHED, key)
    for card in cards.values():
        await drop(tx, str(card.landing.identity))


async def drop(tx: Transaction, identity: str) -> bool:
    """Delete the commit's records. Returns whether it had any."""
    return any([await tx.delete_fact(Fact.PUSHED, key) for key in (identity, identity + _OWN)])


def warning(record: Pushed) -> str:
    """What to tell the user of work that `unwanted` has returned."""
    return (
        f"{record.place} still has {record.card}, so do not merge it. "
        f"`{record.next_step}` takes it out.\n{record.problem}"
    ).rstrip()
