"""Makes agents wait between turns until the ledger admits them to their server."""

import asyncio
import time
from collections.abc import Callable
from dataclasses import dataclass, field

from board.usage import Usage
from subagents.admission.ledger import Ledger
from subagents.admission.reservation import Reservation
from subagents.clock import waiting
from subagents.messages import Prefix, Request

# How often a gate's ledger should be told the server's activity, while agents take turns.
POLL_SECONDS = 1.0


@dataclass
class AdmissionGate:
    ledger: Ledger
    # Called whenever there may be room for a card that was turned away.
    on_capacity: Callable[[], None]
    _wakeups: dict[str, asyncio.Event] = field(default_factory=dict)
    _timer: asyncio.TimerHandle | None = None

    @property
    def load(self) -> int:
        return len(self.ledger.admitted) + len(self.ledger.waiting)

    def book(self, key: str, prefix: Prefix, urgency: int) -> bool:
        """Reserve room for a card that is about to start. Returns whether there was room."""
        reservation = Reservation(key, prefix.digest, prefix.tokens, urgency=urgency)
        booked = self.ledger.book(reservation, now := time.monotonic())
        # While conversations wait, keep the timer: it may be due, and about to admit them.
        if not self.ledger.waiting:
            self._schedule_next_vacancy(now)
        return booked

    async def enter(self, request: Request) -> Reservation:
        """Wait until the request may be sent."""
        reservation = self._reservation_for(request)
        if not self.ledger.request_turn(reservation, time.monotonic()):
            self._wakeups[reservation.key] = wakeup = asyncio.Event()
            self._admit_waiting()
            with waiting():
                await wakeup.wait()
        return reservation

    def replied(self, reservation: Reservation, usage: Usage, seconds: float) -> None:
        self.ledger.replied(reservation, usage, seconds, time.monotonic())
        self._admit_waiting()

    def throttled(self) -> None:
        self.ledger.budget.throttled(self.ledger.admitted.values())

    def leave(self, key: str, *, ended: bool = False) -> None:
        self._wakeups.pop(key, None)
        self.ledger.leave(key, ended=ended)
        self._admit_waiting()

    def _reservation_for(self, request: Request) -> Reservation:
        key, prefix = request.conversation, request.prefix
        reservation = self.ledger.find(key) or Reservation(key, "", 0)
        reservation.prefix, reservation.prefix_tokens = prefix.digest, prefix.tokens
        reservation.card, reservation.is_aside = request.card, request.is_aside
        reservation.urgency = request.urgency
        reservation.own_tokens = max(request.estimated_tokens - prefix.tokens, 0)
        if not reservation.has_requested:  # it may have begun in another run, or on another server
            reservation.turns = sum(each.role == "assistant" for each in request.messages)
        if request.rewritten:
            reservation.expected_cached = 0
        return reservation

    def _admit_waiting(self) -> None:
        for reservation in self.ledger.admit_waiting(now := time.monotonic()):
            self._wakeups.pop(reservation.key).set()
        self._schedule_next_vacancy(now)
        if not self.ledger.waiting:
            self.on_capacity()

    def _schedule_next_vacancy(self, now: float) -> None:
        if self._timer:
            self._timer.cancel()
        if (when := self.ledger.next_vacancy(now)) is not None:
            self._timer = asyncio.get_running_loop().call_later(when - now, self._admit_waiting)
