"""Where a conversation is written down, and what it costs is charged."""

import secrets
from collections.abc import Iterable
from dataclasses import asdict, dataclass, field, replace
from typing import Any, Self

from board.events import Event, EventType
from board.store import Claim, Store
from board.store.reader import Fact
from board.usage import CacheUse, Effort, add_known
from subagents.clock import WorkClock
from subagents.messages import Prefix, Reply

Entry = tuple[EventType, dict[str, Any]]


@dataclass(frozen=True)
class Journal:
    store: Store
    # None for work that belongs to no card.
    claim: Claim | None = None
    clock: WorkClock = field(default_factory=WorkClock)
    # Names a side conversation, such as a helper's. It hears no feedback, and is never resumed.
    aside: str | None = None
    fork: int | None = None
    # How many cards, one after another, wait for this one.
    urgency: int = 0

    @property
    def key(self) -> str:
        return conversation_key(self.card_id, self.fork, self.aside)

    @property
    def marks(self) -> dict[str, Any]:
        """What tells its events from the card's others."""
        return {name: mark for name, mark in (("aside", self.aside), ("fork", self.fork)) if mark}

    @property
    def card_id(self) -> str:
        return self.claim.card.id if self.claim else ""

    @property
    def home(self) -> str:
        """Names the folder in which an outside agent keeps its sessions."""
        return f"{self.card_id}-{self.claim.card.born if self.claim else 0}-{self.fork or 1}"

    def beside(self, who: str) -> Self:
        return replace(self, aside=f"{who}-{secrets.token_hex(2)}")

    async def history(self, only: EventType | None = None) -> list[Event]:
        if self.aside or not self.claim:
            return []
        events = await self.store.history(self.claim.card, only=only)
        return [event for event in events if not event.aside and event.fork in (None, self.fork)]

    async def prefix(self, digest: str) -> Prefix:
        return Prefix(**await self.store.get_fact(Fact.PREFIX, digest))

    async def keep(self, prefix: Prefix) -> None:
        if not await self.store.get_fact(Fact.PREFIX, prefix.digest):
            async with self.store.write() as tx:
                await tx.set_fact(Fact.PREFIX, prefix.digest, prefix.as_json())

    async def write_reply(self, reply: Reply, estimated_tokens: int, cache: CacheUse) -> Entry:
        """The estimate is charged where the server does not count."""
        data = asdict(reply.message) | {"usage": asdict(reply.usage), "cost": reply.cost}
        data |= {"cache": asdict(cache), "server": reply.source.url}
        for unused in ("role", "call_id", "verbatim"):
            del data[unused]
        tokens = estimated_tokens if reply.usage.computed is None else reply.usage.computed
        async with (self.claim or self.store).write() as tx:
            await tx.record(EventType.REPLY, self.card_id or None, **data, **self.marks)
            if self.claim:
                effort = Effort(0 if self.aside else 1, tokens, self.clock.lap())
                card = self.claim.card.charged(self.fork, effort)
                usage, cost = card.usage + reply.usage, add_known(card.cost, reply.cost)
                await tx.update(card, usage=usage, cost=cost, cache=card.cache + cache)
        return EventType.REPLY, data

    async def write(self, entries: Iterable[Entry]) -> None:
        async with (self.claim or self.store).write() as tx:
            for event, data in entries:
                await tx.record(event, self.card_id or None, **data, **self.marks)
            if self.claim:
                await tx.update(
                    self.claim.card.charged(self.fork, Effort(seconds=self.clock.lap()))
                )


def conversation_key(card_id: str, fork: int | None = None, aside: str | None = None) -> str:
    """A conversation's name. A card's first fork takes the place that was booked for the card."""
    return f"{card_id}/{fork or 1}/{aside or ''}"
