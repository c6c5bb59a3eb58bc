"""Finding the cards that landed just before their runner died."""

from board.events import (
    CardFoundLanded,
)
from fleet.attempt.engine import Engine
from fleet.git import integration


async def find_landed(engine: Engine) -> None:
    """Mark as done each card that the branch took just before its runner died."""
    for card in await engine.store.landing():
        assert card.candidate
        holders = (integration.REF, integration.LAST, engine.base.ref)
        if not any([await engine.repository.contains(ref, card.candidate) for ref in holders]):
            continue
        async with engine.store.write() as tx:
            if current := await tx.find(card.id):
                event = CardFoundLanded
                await tx.move(current, event, commit=card.candidate, checked=card.checked)
