"""A person sends finished work back: any number of cards, in one transaction."""

from collections.abc import Mapping

from board.store import Transaction
from fleet.gates.rework import Rework
from fleet.git.repository import Repository
from fleet.merge.decisions import Person, send_back
from fleet.merge.followers import pass_on
from fleet.merge.reworked import note_rework
from fleet.merge.withdraw import withdraw_all


async def reopen(
    tx: Transaction, repository: Repository, by: Mapping[str, Person], rework: Rework, words: str
) -> None:
    """Return each card that `by` names to its agent. `words` are the person's own.

    The landed ones leave their stacks together. One `Fleet.rebuild_without` follows the commit.
    """
    await note_rework(tx, repository, {key: person.saw for key, person in by.items()}, words)
    cards = [await tx.card(card_id) for card_id in by]
    await withdraw_all(tx, repository, [card for card in cards if card.is_stacked], rework.reason)
    for card_id, person in by.items():
        await send_back(tx, repository, await tx.card(card_id), rework, person)
    await pass_on(tx, repository, cards, words)
