"""Makes agents wait between turns until the ledger admits them to their server."""

import asyncio
import time
from collections.abc import Callable
from dataclasses import dataclass, field

from board.usage import Usage
from subagents.admission.budgets import Reservation
from subagents.admission.ledger import Ledger
from subagents.clock import waiting
from subagents.messages import Prefix, Request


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
        key, prefix = request.conversation, request.prefix
        reservation = self.ledger.find(key) or Reservation(key, "", 0)
        reservation.prefix, reservation.prefix_tokens = prefix.digest, prefix.tokens
        reservation.urgency = request.urgency
        reservation.own_tokens = max(request.estimated_tokens - prefix.tokens, 0)
        # A helper counts as under way because its parent waits for it. So does a resumed card.
        reservation.underway |= request.is_aside or len(request.messages) > 1
        if request.rewritten:
            reservation.expected_cached = 0
        self._wakeups[key] = wakeup = asyncio.Event()
        self.ledger.request_turn(reservation)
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

    def _admit_waiting(self) -> None:
        self.ledger.admit_waiting(now := time.monotonic())
        for key in self._wakeups.keys() & self.ledger.admitted.keys():
            self._wakeups.pop(key).set()
        self._schedule_next_vacancy(now)
        if not self.ledger.waiting:
            self.on_capacity()

    def _schedule_next_vacancy(self, now: float) -> None:
        if self._timer:
            self._timer.cancel()
        if (when := self.ledger.next_vacancy(now)) is not None:
            self._timer = asyncio.get_running_loop().call_later(when - now, self._admit_waiting)
