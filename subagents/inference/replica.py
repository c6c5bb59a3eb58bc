"""One server: who may use it now, how long to insist on it, and when to try it again once down."""

import asyncio
import random
import time
from collections.abc import Awaitable, Callable
from dataclasses import replace

from board.usage import Usage
from subagents.admission.budgets import CacheBudget, Fixed, LatencyBudget
from subagents.admission.gate import AdmissionGate
from subagents.admission.ledger import Ledger
from subagents.clock import waiting
from subagents.inference.client import Client, TransientError
from subagents.inference.probe import ServerUnreachable
from subagents.messages import Reply, Request, Source
from subagents.model import LiveOutput

BACKOFF_SECONDS = (0.5, 1.0, 2.0, 4.0)
REST_SECONDS = 10.0
# Asked to wait longer than this, a request looks elsewhere first.
_LONGEST_PAUSE = 60

Notify = Callable[[str], Awaitable[None]]


class ServerDown(Exception):
    """The server has failed more than a retry can mend."""


class RequestSpecificFailure(ServerDown):
    """It fails on this request, and answers others."""


class Replica:
    def __init__(
        self, client: Client, notify: Notify, on_room: Callable[[], None], *, admitting: bool
    ) -> None:
        self.client = client
        self.url = client.endpoint.base_url
        self.gate = AdmissionGate(Ledger(LatencyBudget() if admitting else Fixed()), on_room)
        # Why it counts as down.
        self.trouble: str | None = None
        # Until then, no request goes to it.
        self.rests_until = 0.0
        self._notify = notify
        self._answered = 0
        self._prefixes: set[str] = set()

    @property
    def is_resting(self) -> bool:
        return self.rests_until > time.monotonic()

    async def probe(self) -> None:
        await self.client.probe()
        found, ledger = self.client.endpoint, self.gate.ledger
        if found.capacity and isinstance(ledger.budget, LatencyBudget):
            ledger.budget = CacheBudget.of(found.capacity, found.block, found.window)

    async def complete(self, request: Request, live_output: LiveOutput) -> Reply:
        if not request.conversation:
            return (await self._insist(request, live_output))[0]
        try:
            seat = await self.gate.enter(request)
            reply, seconds = await self._insist(request, live_output)
        except BaseException:
            self.gate.leave(request.conversation)
            raise
        usage = reply.usage
        if not usage.total:
            usage = Usage(request.estimated_tokens, None, reply.message.tokens)
        self.gate.replied(seat, usage, seconds)
        return reply

    async def went_down(self, why: str, retry_after: float = 0) -> None:
        was_up, self.trouble = not self.trouble, why
        self._rest(retry_after)
        if was_up:
            await self._notify(f"The model server at {self.url} is failing ({why}).")

    async def _insist(self, request: Request, live_output: LiveOutput) -> tuple[Reply, float]:
        if self.is_resting:
            raise ServerDown
        pauses = iter(() if self.trouble else BACKOFF_SECONDS)
        if self.trouble:
            self._rest()  # one request finds out for all
        answered = None
        while True:
            try:
                began = time.monotonic()
                return await self._try(request, live_output), time.monotonic() - began
            except TransientError as failure:
                if failure.status == 429:
                    self.gate.throttled()
                pause = next(pauses, None)
                if pause is None or failure.retry_after > _LONGEST_PAUSE:
                    if failure.status == 500 and answered not in (None, self._answered):
                        raise RequestSpecificFailure(str(failure)) from failure
                    await self.went_down(str(failure), failure.retry_after)
                    raise ServerDown from failure
                answered = self._answered if answered is None else answered
                with waiting():
                    await asyncio.sleep(max(pause * random.uniform(0.8, 1.2), failure.retry_after))

    async def _try(self, request: Request, live_output: LiveOutput) -> Reply:
        try:
            await self.probe()
        except ServerUnreachable as absence:
            raise TransientError(absence.cause) from absence
        digest = request.prefix.digest
        source = Source(self.url, self.client.endpoint.block, digest in self._prefixes)
        reply = await self.client.complete(request, live_output)
        self._prefixes.add(digest)
        self._answered += 1
        was_down, self.trouble, self.rests_until = self.trouble, None, 0
        if was_down:
            await self._notify(f"The model server at {self.url} is back.")
        return replace(reply, source=source)

    def _rest(self, at_least: float = 0) -> None:
        self.rests_until = time.monotonic() + max(REST_SECONDS, at_least)
