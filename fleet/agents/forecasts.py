"""Keeps the sizes of a model's conversations from one run to the next."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from board.store import Store
from board.store.facts import MAX_REMEMBERED_TURNS, Fact
from subagents.admission.forecast import Forecast


@asynccontextmanager
async def remembered(store: Store, tier: str) -> AsyncIterator[Forecast]:
    """The forecast that the last run left. It is saved again unless an error ends this run."""
    before = await store.get_fact(Fact.SIZES, tier)
    forecast = Forecast.remembering(before["lengths"], before["growth"]) if before else Forecast()
    yield forecast
    lengths = [min(each, MAX_REMEMBERED_TURNS) for each in forecast.lengths]
    if lengths and (after := {"lengths": lengths, "growth": round(forecast.growth)}) != before:
        async with store.write() as tx:
            await tx.set_fact(Fact.SIZES, tier, after)
