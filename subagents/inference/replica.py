"""One model server, with its admission gate, its retries, and a cooldown after it goes down."""

import asyncio
import random
import time
from collections.abc import Awaitable, Callable
from dataclasses import replace

from board.usage import Usage
from subagents.admission.budgets import CacheBudget, LatencyBudget, UnlimitedBudget
from subagents.admission.gate import AdmissionGate
from subagents.admission.ledger import Ledger
from subagents.clock import waiting
from subagents.inference.client import Client, TransientError
from subagents.inference.probe import ServerUnreachable
from subagents.messages import Reply, Request, Source
from subagents.model import LiveOutput

BACKOFF_SECONDS = (0.5, 1.0, 2.0, 4.0)
COOLDOWN_SECONDS = 10.0
# If Retry-After asks for more seconds than this, the request tries other servers first.
_LONGEST_PAUSE = 60

Notify = Callable[[str], Awaitable[None]]


class ServerDown(Exception):
    """The server still fails after the retries."""


class RequestSpecificFailure(ServerDown):
    """The server fails on this request, and answers others."""


class Replica:
    def __init__(
        self, client: Client, notify: Notify, on_capacity: Callable[[], None], *, admitting: bool
    ) -> None:
        self.client = client
        self.url = client.endpoint.base_url
        self.gate = AdmissionGate(
            Ledger(LatencyBudget() if admitting else UnlimitedBudget()), on_capacity
        )
        # Why the server counts as down. None while it is up.
        self.failure_reason: str | None = None
        # The server is sent no request before this time.
        self.cooldown_until = 0.0
        self._notify = notify
        self._reply_count = 0
        self._prefixes: set[str] = set()

    @property
    def is_cooling_down(self) -> bool:
        return self.cooldown_until > time.monotonic()

    async def probe(self) -> None:
        await self.client.probe()
        found, ledger = self.client.endpoint, self.gate.ledger
        if found.capacity and isinstance(ledger.budget, LatencyBudget):
            ledger.budget = CacheBudget.of(found.capacity, found.block, found.window)

    async def complete(self, request: Request, live_output: LiveOutput) -> Reply:
        if not request.conversation:
            return (await self._send_with_retries(request, live_output))[0]
        try:
            reservation = await self.gate.enter(request)
            reply, seconds = await self._send_with_retries(request, live_output)
        except BaseException:
            self.gate.leave(request.conversation)
            raise
        usage = reply.usage
        if not usage.total:
            usage = Usage(request.estimated_tokens, None, reply.message.tokens)
        self.gate.replied(reservation, usage, seconds)
        return reply

    async def went_down(self, why: str, retry_after: float = 0) -> None:
        was_up, self.failure_reason = not self.failure_reason, why
        self._start_cooldown(retry_after)
        if was_up:
            await self._notify(f"The model server at {self.url} is failing ({why}).")

    async def _send_with_retries(
        self, request: Request, live_output: LiveOutput
    ) -> tuple[Reply, float]:
        if self.is_cooling_down:
            raise ServerDown
        pauses = iter(() if self.failure_reason else BACKOFF_SECONDS)
        if self.failure_reason:
            self._start_cooldown()  # so that only this request tests whether it is back
        replies_at_first_failure = None
        while True:
            try:
                began = time.monotonic()
                return await self._send(request, live_output), time.monotonic() - began
            except TransientError as failure:
                if failure.status == 429:
                    self.gate.throttled()
                pause = next(pauses, None)
                if pause is None or failure.retry_after > _LONGEST_PAUSE:
                    if failure.status == 500 and replies_at_first_failure not in (
                        None,
                        self._reply_count,
                    ):
                        raise RequestSpecificFailure(str(failure)) from failure
                    await self.went_down(str(failure), failure.retry_after)
                    raise ServerDown from failure
                replies_at_first_failure = (
                    self._reply_count
                    if replies_at_first_failure is None
                    else replies_at_first_failure
                )
                with waiting():
                    await asyncio.sleep(max(pause * random.uniform(0.8, 1.2), failure.retry_after))

    async def _send(self, request: Request, live_output: LiveOutput) -> Reply:
        try:
            await self.probe()
        except ServerUnreachable as error:
            raise TransientError(error.cause) from error
        digest = request.prefix.digest
        source = Source(self.url, self.client.endpoint.block, digest in self._prefixes)
        reply = await self.client.complete(request, live_output)
        self._prefixes.add(digest)
        self._reply_count += 1
        was_down, self.failure_reason, self.cooldown_until = self.failure_reason, None, 0
        if was_down:
            await self._notify(f"The model server at {self.url} is back.")
        return replace(reply, source=source)

    def _start_cooldown(self, at_least: float = 0) -> None:
        self.cooldown_until = time.monotonic() + max(COOLDOWN_SECONDS, at_least)
