"""Sends the chosen events to each service: a burst as one message, and a digest at the end."""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable, Collection, Mapping, Sequence
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass, field

from board.concurrency import cut_short, uninterruptible
from board.errors import FleetError
from board.events import CardHeld, CardLanded, CardMoved, Event, RunCompleted, RunFinished
from fleet.monitoring.messages import Message, Writer
from fleet.monitoring.services import Service
from fleet.views import CardView
from mcp_servers.redaction import Redactor

# How long an event waits for others to join it, and the further pause after each message.
BURST_SECONDS = 3.0
PAUSE_SECONDS = 30.0
# How long the run's end waits for a service, and for one that has already failed.
EXIT_SECONDS = 3.0
FAILED_EXIT_SECONDS = 1.0

Views = Callable[[], Awaitable[Mapping[str, CardView]]]


class _Outbox:
    """The messages for one service, in order. Each service has its own, so none delays another."""

    def __init__(self, service: Service, complain: Callable[[str], None]) -> None:
        self._service, self._complain = service, complain
        self._pending = asyncio.Queue[Message]()
        self._has_failed = False
        self._sender = asyncio.create_task(self._send_all())

    def put(self, message: Message) -> None:
        self._pending.put_nowait(message)

    async def close(self) -> None:
        async with cut_short(FAILED_EXIT_SECONDS if self._has_failed else EXIT_SECONDS) as wait:
            await self._pending.join()
        self._sender.cancel()
        await asyncio.gather(self._sender, return_exceptions=True)
        if wait.expired():
            self._fail("has not answered in time")

    async def _send_all(self) -> None:
        while True:
            if not await self._service.send(await self._pending.get()):
                self._fail("did not take a notification")
            self._pending.task_done()

    def _fail(self, how: str) -> None:
        if not self._has_failed:
            self._complain(f"{self._service.name} {how}. Test it with `fleet doctor --notify`.")
        self._has_failed = True


@dataclass
class Notifier:
    services: Sequence[Service]
    on: Collection[str]
    project: str
    views: Views
    redactor: Redactor
    complain: Callable[[str], None]
    _moves: list[CardMoved] = field(default_factory=list)
    _has_moves: asyncio.Event = field(default_factory=asyncio.Event)
    _in_the_run: set[str] = field(default_factory=set)
    _end: RunFinished | None = None

    @asynccontextmanager
    async def sending(self) -> AsyncIterator[Callable[[Event], None]]:
        outboxes = [_Outbox(service, self.complain) for service in self.services]
        bursts = asyncio.create_task(self._send_bursts(outboxes))
        try:
            yield self._observe
        finally:
            bursts.cancel()
            await uninterruptible(self._finish(bursts, outboxes))

    def _observe(self, event: Event) -> None:
        if isinstance(event, CardMoved) and event.card:
            self._in_the_run.add(event.card)
            if event.type in self.on or isinstance(event, CardLanded):
                self._moves.append(event)
                self._has_moves.set()
        if isinstance(event, RunCompleted):
            self._in_the_run.update(event.failed, event.left)
        if isinstance(event, RunFinished) and event.type in self.on:
            self._end = event

    async def _send_bursts(self, outboxes: Sequence[_Outbox]) -> None:
        while await self._has_moves.wait():
            await asyncio.sleep(BURST_SECONDS)
            if await self._send(outboxes):
                await asyncio.sleep(PAUSE_SECONDS)

    async def _finish(self, bursts: asyncio.Task[None], outboxes: Sequence[_Outbox]) -> None:
        with suppress(asyncio.CancelledError):
            await bursts
        await self._send(outboxes)
        await asyncio.gather(*(outbox.close() for outbox in outboxes))

    async def _send(self, outboxes: Sequence[_Outbox]) -> bool:
        """Whether there was anything to say. The digest covers the events that have not gone."""
        # An event that comes while the board is read may be newer than the cards, so it waits.
        taken, end = len(self._moves), self._end
        writer = Writer(self.project, await self._cards(), self.redactor)
        moves = [move for move in self._moves[:taken] if self._is_chosen(move, writer.cards)]
        del self._moves[:taken]
        if not self._moves:
            self._has_moves.clear()
        if end:
            self._end = None
        if message := writer.digest(end, self._in_the_run) if end else writer.news(moves):
            for outbox in outboxes:
                outbox.put(message)
        return bool(message)

    async def _cards(self) -> Mapping[str, CardView]:
        """A board that cannot be read ends the run, and the digest must still say so."""
        with suppress(FleetError, OSError):
            return await self.views()
        return {}

    def _is_chosen(self, move: CardMoved, cards: Mapping[str, CardView]) -> bool:
        """A pilot or a doubtful card that has landed and waits for an approval counts as held."""
        view = cards.get(move.card or "")
        is_held = view and view.card.awaits_approval and (view.is_pilot or view.is_doubtful)
        return move.type in self.on or bool(is_held and CardHeld.type in self.on)
