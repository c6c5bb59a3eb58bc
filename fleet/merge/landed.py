"""Finds the cards that landed in git just before their runner died."""

from dataclasses import replace

from board.events import CardFoundLanded
from board.store import Store
from fleet.git import integration
from fleet.git.base import Base


async def find_landed(store: Store, base: Base) -> None:
    for card in await store.landing():
        commit = card.landing.candidate
        assert commit
        branches = (integration.REF, integration.LAST, base.ref)
        if not any([await base.repository.contains(ref, commit) for ref in branches]):
            continue
        async with store.write() as tx:
            if current := await tx.find(card.id):
                await tx.move(
                    current, CardFoundLanded, landing=replace(card.landing, commit=commit)
                )
