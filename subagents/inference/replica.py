"""One model server, with its engines, and a cooldown after it goes down."""

import math
import time
from collections.abc import Awaitable, Callable
from dataclasses import replace
from functools import partial

from board.usage import Usage
from subagents.admission.forecast import Forecast
from subagents.admission.gate import POLL_SECONDS
from subagents.inference.client import Client
from subagents.inference.engines import Engine, Engines
from subagents.inference.failures import Busy, CacheFull, TransientError, window_full
from subagents.inference.probe import Probe, ServerUnreachable
from subagents.inference.retries import RequestSpecificFailure, Retries
from subagents.inference.throttle import Throttle
from subagents.messages import Reply, Request, Source
from subagents.model import LiveOutput

COOLDOWN_SECONDS = 10.0

Notify = Callable[[str], Awaitable[None]]


class ServerDown(Exception):
    """The server still fails after the retries."""


class Replica:
    def __init__(
        self,
        client: Client,
        notify: Notify,
        on_capacity: Callable[[], None],
        forecast: Forecast | None,
    ) -> None:
        """With no `forecast`, every conversation is admitted."""
        self.client = client
        self.url = client.endpoint.base_url
        self.engines = Engines(forecast, on_capacity)
        # Why the server counts as down. None while it is up.
        self.failure_reason: str | None = None
        # The server is sent no request before this time.
        self.cooldown_until = 0.0
        self._notify = notify
        self._next_poll = 0.0
        self._throttle = Throttle()
        # The rank and the digest of each prefix that an engine has been sent.
        self._prefixes: set[tuple[int, str]] = set()
        self._reported: set[str] = set()

    @property
    def is_cooling_down(self) -> bool:
        return self.cooldown_until > time.monotonic()

    async def probe(self) -> None:
        if not self.client.probed:
            await self.client.probe()
            self.engines.set_caches(self.client.endpoint.caches, self.client.window)

    async def complete(self, request: Request, live_output: LiveOutput) -> Reply:
        engine = self.engines.assign(request)
        if not request.conversation:
            return await self._send_with_retries(engine, request, live_output)
        try:
            await self._poll_metrics()
            reservation = await engine.gate.enter(request)
            reply = await self._send_with_retries(engine, request, live_output)
        except BaseException:
            engine.gate.leave(request.conversation)
            raise
        usage = reply.usage
        if not usage.prompt_tokens:
            usage = Usage(request.estimated_tokens, None, reply.message.tokens)
        engine.gate.replied(reservation, usage, reply.source.seconds)
        return reply

    async def went_down(self, why: str, retry_after: float = 0) -> None:
        was_up, self.failure_reason = not self.failure_reason, why
        self._start_cooldown(retry_after)
        if was_up:
            await self._notify(f"The model server at {self.url} is failing ({why}).")

    async def _poll_metrics(self) -> None:
        """Tell admission what the server's work costs, and how much of it is for others."""
        if not self.engines.admits_by_cache or time.monotonic() < self._next_poll:
            return
        began, self._next_poll = time.monotonic(), math.inf
        try:
            metrics = await Probe(self.client.http, self.client.endpoint).metrics()
        finally:  # a slow route is asked less often, since an agent waits for it
            now = time.monotonic()
            self._next_poll = now + max(POLL_SECONDS, 10 * (now - began))
        self.engines.saw(metrics.activities())
        # The size of the cache in CPU memory is known only after a step.
        self.engines.set_caches(metrics.caches(), self.client.window)

    async def _send_with_retries(
        self, engine: Engine, request: Request, live_output: LiveOutput
    ) -> Reply:
        if self.is_cooling_down:
            raise ServerDown
        if self.failure_reason:
            self._start_cooldown()  # so that only this request tests whether it is back
        retries = Retries(partial(self._send, engine), backs_off=not self.failure_reason)
        try:
            return await retries.complete(request, live_output)
        except CacheFull:  # with none of fleet's other requests in flight
            raise window_full(self.client.endpoint) from None
        except RequestSpecificFailure:
            await self._is_up()
            raise
        except TransientError as failure:
            await self.went_down(str(failure), failure.retry_after)
            raise ServerDown from failure

    async def _send(self, engine: Engine, request: Request, live_output: LiveOutput) -> Reply:
        prefix = engine.rank, request.prefix.digest
        try:
            await self.probe()
            async with self._throttle.slot():
                knew_prefix, began = prefix in self._prefixes, time.monotonic()
                reply = await self.client.complete(request, live_output, engine.rank)
        except ServerUnreachable as error:
            raise TransientError(error.cause) from error
        except Busy:
            engine.gate.throttled()
            raise
        source = Source(self.url, self.client.endpoint.block, knew_prefix, time.monotonic() - began)
        self._prefixes.add(prefix)
        await self._is_up()
        await self._report_what_was_learned()
        return replace(reply, source=source)

    async def _is_up(self) -> None:
        was_down, self.failure_reason, self.cooldown_until = self.failure_reason, None, 0
        if was_down:
            await self._notify(f"The model server at {self.url} is back.")

    async def _report_what_was_learned(self) -> None:
        for notice in self.client.notices:
            if notice not in self._reported:
                self._reported.add(notice)
                await self._notify(notice)

    def _start_cooldown(self, at_least: float = 0) -> None:
        self.cooldown_until = time.monotonic() + max(COOLDOWN_SECONDS, at_least)
