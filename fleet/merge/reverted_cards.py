"""Which card a revert reverts, kept in the revert's commit in case the board is lost."""

import re
from collections.abc import Sequence
from dataclasses import replace

from board.cards import Card, Landing, Spec
from board.events import CardFoundLanded
from board.store import Transaction
from fleet.git.own_work import kept_as
from fleet.git.repository import Commit, Repository

_REVERTS = re.compile(r"^\s*Fleet-Reverts: (\S+) ([0-9a-f]{32,})\s*$", re.MULTILINE)


def trailer(reverted: Card) -> str:
    return f"Fleet-Reverts: {reverted.id} {reverted.landing.identity or reverted.landing.commit}"


def reverted_among(commits: Sequence[Commit]) -> set[str]:
    """The identities that these commits, oldest first, revert. A revert can be reverted too."""
    found: set[str] = set()
    for commit in reversed(commits):
        if commit.identity not in found:
            found.update(identity for _, identity in _REVERTS.findall(commit.message))
    return found


async def restore(tx: Transaction, repository: Repository, revert: Card, commit: Commit) -> None:
    """Put the delivered card that the commit reverts back on the board, linked to `revert`."""
    if not (named := _REVERTS.search(commit.message)):
        return
    card_id, identity = named.groups()
    history = await repository.log(f"--grep=Fleet-Card: {card_id}", "-F", commit.parent)
    own = next((c for c in history if identity in (c.id, c.identity) and not c.changes[1:]), None)
    # After a squash, only the work that was kept tells the card from the others.
    work = own.work if own else await kept_as(repository, identity)
    if not work:
        return
    identity = own.identity if own else identity
    card = await tx.find(card_id)  # a plan may have added it again
    if card and card.landing.delivered and card.landing.identity in (None, identity):
        landing = replace(card.landing, identity=identity, reverted_by=revert.id)
        await tx.update(card, landing=landing)
        return
    title = revert.spec.title.removeprefix('Revert "').removesuffix('"').strip() or card_id
    card = await tx.add(Spec(title, base=revert.spec.base), await tx.id_like(card_id))
    landing = Landing(commit=work.head, identity=identity, delivered=True, reverted_by=revert.id)
    await tx.move(card, CardFoundLanded, landing=landing)
