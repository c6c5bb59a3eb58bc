"""Retries a request on one server, and finds out whether the server or the request is at fault."""

import asyncio
import random
from collections.abc import Awaitable, Callable
from contextlib import suppress
from dataclasses import dataclass, replace

from board.errors import EnvironmentProblem
from board.messages import Message
from subagents.clock import waiting
from subagents.inference.failures import BrokenReply, CacheFull, Refusal, Stalled, TransientError
from subagents.messages import Reply, Request
from subagents.model import LiveOutput, NullOutput, RequestRejected

BACKOFF_SECONDS = (0.5, 1.0, 2.0, 4.0)
CONTROL_TEXT = "This is a test of the connection. Say that you are ready."

# If Retry-After asks for more seconds than this, the request tries other servers first.
_LONGEST_PAUSE = 60


class RequestSpecificFailure(Exception):
    """The server fails on this request, and answers others."""


@dataclass(frozen=True)
class Retries:
    send: Callable[[Request, LiveOutput], Awaitable[Reply]]
    # False for a server that is down already. One try shows whether it is back.
    backs_off: bool

    async def complete(self, request: Request, live_output: LiveOutput) -> Reply:
        """A `TransientError` from here means that the server is down."""
        pauses = iter(BACKOFF_SECONDS if self.backs_off else ())
        while True:
            try:
                return await self._try(request, live_output)
            except TransientError as failure:
                if isinstance(failure, CacheFull) and failure.was_shared:
                    continue  # fewer requests now go at once, so this ends
                if (pause := next(pauses, None)) is None or failure.retry_after > _LONGEST_PAUSE:
                    await self._blame_request_if_others_work(request, failure)
                    raise
                if isinstance(failure, Stalled):  # each such try takes minutes
                    pauses = iter(())
                with waiting():
                    await asyncio.sleep(max(pause * random.uniform(0.8, 1.2), failure.retry_after))

    async def _try(self, request: Request, live_output: LiveOutput) -> Reply:
        try:
            return await self.send(request, live_output)
        except Refusal:
            if request.conversation:
                await self._send_control(request)
            raise

    async def _blame_request_if_others_work(self, request: Request, failure: Exception) -> None:
        if isinstance(failure, BrokenReply):
            await self._send_control(request)
            raise RequestSpecificFailure(str(failure)) from failure

    async def _send_control(self, request: Request) -> None:
        """Send the request without its conversation. If that fails too, no card is to blame."""
        task = Message("user", CONTROL_TEXT)
        tokens = request.prefix.tokens + task.tokens
        control = replace(request, messages=[task], estimated_tokens=tokens)
        with suppress(_Answered, RequestRejected):
            try:
                await self.send(control, _StopAtFirstText())
            except Refusal as refusal:
                raise EnvironmentProblem(
                    f"{refusal} It refuses a request with no card in it too.",
                    "No card has failed for it. Check [models] and [mcp] in fleet.toml, and your "
                    "account.",
                ) from None


class _Answered(Exception):
    pass


class _StopAtFirstText(NullOutput):
    def add(self, text: str) -> None:
        raise _Answered
