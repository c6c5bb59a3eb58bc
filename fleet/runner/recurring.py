"""Adds the recurring cards that are due."""

import asyncio
from dataclasses import replace
from datetime import datetime

from board.cards import CLOSED
from board.store import Store


def now() -> datetime:
    return datetime.now()


async def add_due_cards(store: Store) -> None:
    for schedule in await store.schedules():
        if not (time := schedule.due(now())):
            continue
        async with store.write() as tx:
            last = await tx.find(schedule.last_card) if schedule.last_card else None
            if schedule not in await tx.schedules() or (last and last.state not in CLOSED):
                continue
            card_id, spec = schedule.card_for(time)
            if not await tx.find(card_id):
                spec = replace(spec, after=tuple(await tx.cards(spec.after)))
                card = await tx.add(spec, card_id, draft=schedule.draft)
                await tx.update(replace(card, planned=True))
            await tx.save_schedule(replace(schedule, since=time, last_card=card_id))


async def keep_adding(store: Store) -> None:
    """Looks at the start of each minute, which is a cron line's finest step."""
    while True:
        await asyncio.sleep(60 - now().second - now().microsecond / 10**6)
        await add_due_cards(store)
