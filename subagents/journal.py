"""Stores a conversation's events on the board, and charges its card for them."""

import secrets
from collections.abc import Collection
from dataclasses import dataclass, field, replace
from typing import Self

import msgspec

from board import steering
from board.events import Event, Feedback, ModelReplied
from board.steering import News
from board.store import Claim, Store
from board.store.facts import Fact
from board.usage import CacheUse, Effort, Spent
from subagents.clock import WorkClock
from subagents.messages import Prefix, Reply


@dataclass(frozen=True)
class Journal:
    store: Store
    # None for work that belongs to no card.
    claim: Claim | None = None
    clock: WorkClock = field(default_factory=WorkClock)
    # Names a side conversation, such as a helper's. It gets no feedback and is never resumed.
    aside: str | None = None
    fork: int | None = None
    # The length of the chain of cards that wait for this one.
    urgency: int = 0

    @property
    def key(self) -> str:
        return conversation_key(self.card_id, self.fork, self.aside)

    @property
    def card_id(self) -> str:
        return self.claim.card.id if self.claim else ""

    @property
    def home_name(self) -> str:
        """Names the folder in which an external agent keeps its sessions."""
        return f"{self.card_id}-{self.claim.card.serial if self.claim else 0}-{self.fork or 1}"

    def side_conversation(self, who: str) -> Self:
        return replace(self, aside=f"{who}-{secrets.token_hex(2)}")

    async def history(self) -> list[Event]:
        if self.aside or not self.claim:
            return []
        return list(filter(self._is_ours, await self.store.history(self.claim.card)))

    async def feedback(self) -> list[Feedback]:
        if self.aside or not self.claim:
            return []
        return list(filter(self._is_ours, await self.store.history_of(self.claim.card, Feedback)))

    async def news(self, heard: Collection[str]) -> News:
        """What a conversation that has heard these directives has yet to be told."""
        if not self.claim:
            return News((), ())
        return steering.news(self.claim.card, await self.store.directives(), heard)

    async def prefix(self, digest: str) -> Prefix | None:
        """None if the stored prefix was lost to damage."""
        stored = await self.store.get_fact(Fact.PREFIX, digest)
        return Prefix(**stored) if stored else None

    async def save_prefix(self, prefix: Prefix) -> None:
        if not await self.store.get_fact(Fact.PREFIX, prefix.digest):
            async with self.store.write() as tx:
                await tx.set_fact(Fact.PREFIX, prefix.digest, prefix.as_json())

    async def write_reply(self, reply: Reply, tokens: int, cache: CacheUse) -> Event:
        """Record the reply, and count `tokens` towards the card's limit."""
        message = reply.message
        event = ModelReplied(
            text=message.text,
            calls=message.calls,
            model=message.model,
            reasoning=message.reasoning,
            reasoning_field=message.reasoning_field,
            reasoning_details=message.reasoning_details,
            provider_data=dict(message.provider_data),
            usage=reply.usage,
            cost=reply.cost,
            cache=cache,
            server=reply.source.url,
        )
        async with (self.claim or self.store).write() as tx:
            await tx.record(self._tagged(event))
            if self.claim:
                effort = Effort(0 if self.aside else 1, tokens, self.clock.lap())
                card = self.claim.card
                await tx.update(
                    card,
                    progress=card.progress.charged(self.fork, effort),
                    spent=card.spent + Spent(reply.usage, reply.cost, cache),
                )
        return event

    async def write(self, *events: Event, heard: tuple[str, ...] | None = None) -> None:
        """`heard` has the directives that the conversation has heard, with these events."""
        async with (self.claim or self.store).write() as tx:
            for event in events:
                await tx.record(self._tagged(event))
            if self.claim:
                card, effort = self.claim.card, Effort(seconds=self.clock.lap())
                heard = card.heard if heard is None or self.aside else heard
                await tx.update(
                    card, progress=card.progress.charged(self.fork, effort), heard=heard
                )

    async def log(self, event: Event) -> None:
        """Like `write`, but cheaper: the time worked is left for the next write to count."""
        async with (self.claim or self.store).write() as tx:
            await tx.record(self._tagged(event))

    def _tagged(self, event: Event) -> Event:
        card = self.card_id or None
        return msgspec.structs.replace(event, card=card, aside=self.aside, fork=self.fork)

    def _is_ours(self, event: Event) -> bool:
        return not event.aside and event.fork in (None, self.fork)


def conversation_key(card_id: str, fork: int | None = None, aside: str | None = None) -> str:
    """Identifies a conversation. Fork 1 has the card's own key, so it uses the card's booking."""
    return f"{card_id}/{fork or 1}/{aside or ''}"
