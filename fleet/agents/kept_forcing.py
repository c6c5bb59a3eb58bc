"""Remembers, from one run to the next, which models need every call forced."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from board.store import Store
from board.store.facts import Fact
from subagents.inference.forcing import Forcing


@asynccontextmanager
async def kept_forcing(store: Store, url: str) -> AsyncIterator[dict[str, Forcing]]:
    """For the server's models, by name. What the run adds is saved, however the run ends."""
    before = await store.get_fact(Fact.FORCING, url) or {}
    kept = {model: Forcing(number) for model, number in before.items()}
    try:
        yield kept
    finally:
        if kept != before:
            async with store.write() as tx:
                await tx.set_fact(Fact.FORCING, url, kept)
