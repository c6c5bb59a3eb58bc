"""A model as agents see it: its replicas, the tiers to fall back on, and patience in an outage."""

import asyncio
import time
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field

from board.errors import Outage
from subagents.clock import waiting
from subagents.inference.probe import ServerUnreachable
from subagents.inference.replica import Notify, Replica, RequestSpecificFailure, ServerDown
from subagents.messages import Prefix, Reply, Request
from subagents.model import LiveOutput, RequestRejected

_CHOKES_TO_BLAME = 2
_LOOK_AGAIN_SECONDS = 1


@dataclass(eq=False)
class Pool:
    # Its own replicas first, then those of each fallback.
    tiers: Sequence[Sequence[Replica]]
    # How many seconds an outage may last.
    patience: float
    notify: Notify
    _out_since: float | None = None
    # The replica that holds each conversation's cache.
    _homes: dict[str, Replica] = field(default_factory=dict)

    @property
    def lead(self) -> Replica:
        """The first server that has ever answered."""
        return next(each for tier in self.tiers for each in tier if each.client.probed)

    @property
    def name(self) -> str:
        return self.lead.client.name

    @property
    def window(self) -> int | None:
        """The smallest that is known, since a request may go to any of them."""
        windows = (each.client.window for tier in self.tiers for each in tier if each.client.probed)
        return min(filter(None, windows), default=None)

    async def connect(self) -> None:
        """One server is enough to start on. The others are tried again as the run goes on."""
        absent: dict[Replica, ServerUnreachable] = {}
        for tier in self.tiers:
            for replica in tier:
                try:
                    await replica.probe()
                except ServerUnreachable as absence:
                    absent[replica] = absence
            if not absent.keys() >= set(tier):
                break
        else:
            raise next(iter(absent.values()))
        for replica in absent:
            await replica.went_down("it does not answer")

    def book(self, key: str, prefix: Prefix, urgency: int) -> bool:
        """Whether there is room for a new conversation, which then has its place."""
        working = next((t for t in self.tiers if not all(each.trouble for each in t)), [])
        # A replica that has had its rest gets cards again, or it could never show that it is back.
        for replica in (r for r in self._by_preference(working, key) if not r.is_resting):
            if replica.gate.book(key, prefix, urgency):
                self._homes[key] = replica
                return True
        return False

    def release(self, key: str, *, ended: bool) -> None:
        if home := self._homes.pop(key, None):
            home.gate.leave(key, ended=ended)

    async def complete(self, request: Request, live_output: LiveOutput) -> Reply:
        chokes: Counter[Replica] = Counter()
        key = request.conversation
        while True:
            order = [r for tier in self.tiers for r in self._by_preference(tier, key)]
            for replica in (each for each in order if not each.is_resting):
                if key and self._homes.get(key) is not replica:
                    self.release(key, ended=False)
                    self._homes[key] = replica
                try:
                    reply = await replica.complete(request, live_output)
                except RequestSpecificFailure as choke:
                    chokes[replica] += 1
                    if chokes[replica] >= _CHOKES_TO_BLAME:
                        raise RequestRejected(
                            f"The model server fails on this card's request alone ({choke})."
                        ) from None
                except ServerDown:
                    continue
                else:
                    self._out_since = None
                    return reply
            await self._sit_out()

    def _by_preference(self, tier: Sequence[Replica], key: str) -> list[Replica]:
        home = self._homes.get(key)
        return sorted(tier, key=lambda each: (each is not home, each.gate.load))

    async def _sit_out(self) -> None:
        replicas = [each for tier in self.tiers for each in tier]
        if not all(replica.trouble for replica in replicas):
            return
        if self._out_since is None:
            self._out_since = time.monotonic()
            if self.patience:
                await self.notify(
                    f"Agents are paused until it is back, {self.patience:g} s at most."
                )
        next_try = min(replica.rests_until for replica in replicas)
        if max(next_try, time.monotonic()) >= self._out_since + self.patience:
            raise Outage(
                f"The model server at {replicas[0].url} keeps failing ({replicas[0].trouble}).",
                "No card has failed for it. Once it is back, go on with `fleet run`.",
            )
        with waiting():
            await asyncio.sleep(min(next_try - time.monotonic(), _LOOK_AGAIN_SECONDS))
