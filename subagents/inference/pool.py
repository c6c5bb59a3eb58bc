"""Spreads requests over a model's replicas, falls back on other tiers, and waits out outages."""

import asyncio
import time
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field

from board.errors import Outage
from subagents.clock import waiting
from subagents.inference.probe import ServerUnreachable
from subagents.inference.replica import Notify, Replica, ServerDown
from subagents.inference.retries import RequestSpecificFailure
from subagents.messages import Prefix, Reply, Request
from subagents.model import LiveOutput, RequestRejected

_FAILURES_TO_BLAME_REQUEST = 2
_POLL_SECONDS = 1


@dataclass(eq=False)
class Pool:
    # The model's own replicas first, then those of each fallback.
    tiers: Sequence[Sequence[Replica]]
    # How many seconds an outage may last.
    patience: float
    notify: Notify
    _outage_since: float | None = None
    # The replica that holds each conversation's cache.
    _assigned: dict[str, Replica] = field(default_factory=dict)

    @property
    def primary(self) -> Replica:
        """The first server that has ever answered."""
        return next(each for tier in self.tiers for each in tier if each.client.probed)

    @property
    def name(self) -> str:
        return self.primary.client.name

    @property
    def window(self) -> int | None:
        """The smallest known window, since a request may go to any replica."""
        windows = (each.client.window for tier in self.tiers for each in tier if each.client.probed)
        return min(filter(None, windows), default=None)

    async def connect(self) -> None:
        """One server is enough to start on. The others are tried again as the run goes on."""
        unreachable: dict[Replica, ServerUnreachable] = {}
        for tier in self.tiers:
            for replica in tier:
                try:
                    await replica.probe()
                except ServerUnreachable as error:
                    unreachable[replica] = error
            if not unreachable.keys() >= set(tier):
                break
        else:
            raise next(iter(unreachable.values()))
        for replica in unreachable:
            await replica.went_down("it does not answer")

    def book(self, key: str, prefix: Prefix, urgency: int) -> bool:
        """Reserve room on a replica for a new conversation. Returns whether there was room."""
        working = next((t for t in self.tiers if not all(each.failure_reason for each in t)), [])
        # After its cooldown a replica gets cards again, or it could never show that it is back.
        for replica in (r for r in self._by_preference(working, key) if not r.is_cooling_down):
            if replica.engines.book(key, prefix, urgency):
                self._assigned[key] = replica
                return True
        return False

    def release(self, key: str, *, ended: bool) -> None:
        if assigned := self._assigned.pop(key, None):
            assigned.engines.leave(key, ended=ended)

    async def complete(self, request: Request, live_output: LiveOutput) -> Reply:
        failures: Counter[Replica] = Counter()
        key = request.conversation
        while True:
            order = [r for tier in self.tiers for r in self._by_preference(tier, key)]
            for replica in (each for each in order if not each.is_cooling_down):
                if key and self._assigned.get(key) is not replica:
                    self.release(key, ended=False)
                    self._assigned[key] = replica
                try:
                    reply = await replica.complete(request, live_output)
                except RequestSpecificFailure as failure:
                    failures[replica] += 1
                    if failures[replica] >= _FAILURES_TO_BLAME_REQUEST:
                        raise RequestRejected(
                            f"The model server fails on this card's request alone ({failure})."
                        ) from None
                except ServerDown:
                    continue
                else:
                    self._outage_since = None
                    return reply
            await self._wait_out_outage()

    def _by_preference(self, tier: Sequence[Replica], key: str) -> list[Replica]:
        assigned = self._assigned.get(key)
        return sorted(tier, key=lambda each: (each is not assigned, each.engines.load))

    async def _wait_out_outage(self) -> None:
        replicas = [each for tier in self.tiers for each in tier]
        if not all(replica.failure_reason for replica in replicas):
            return
        if self._outage_since is None:
            self._outage_since = time.monotonic()
            if self.patience:
                await self.notify(
                    f"Agents are paused until it is back, {self.patience:g} s at most."
                )
        next_try = min(replica.cooldown_until for replica in replicas)
        if max(next_try, time.monotonic()) >= self._outage_since + self.patience:
            first = replicas[0]
            raise Outage(
                f"The model server at {first.url} keeps failing ({first.failure_reason}).",
                "No card has failed for it. Once it is back, go on with `fleet run`.",
            )
        with waiting():
            await asyncio.sleep(min(next_try - time.monotonic(), _POLL_SECONDS))
