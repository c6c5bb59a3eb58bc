"""The ledger at work: agents wait here between turns, until their server has room for them."""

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
    on_room: Callable[[], None]
    _admitted: dict[str, asyncio.Event] = field(default_factory=dict)
    _timer: asyncio.TimerHandle | None = None

    @property
    def load(self) -> int:
        return len(self.ledger.seated) + len(self.ledger.waiting)

    def book(self, key: str, prefix: Prefix, urgency: int) -> bool:
        seat = Reservation(key, prefix.digest, prefix.tokens, urgency=urgency)
        booked = self.ledger.book(seat, now := time.monotonic())
        # A timer that is due has yet to seat those who wait.
        if not self.ledger.waiting:
            self._watch_the_idle(now)
        return booked

    async def enter(self, request: Request) -> Reservation:
        key, prefix = request.conversation, request.prefix
        seat = self.ledger.find(key) or Reservation(key, "", 0)
        seat.prefix, seat.shared, seat.urgency = prefix.digest, prefix.tokens, request.urgency
        seat.own = max(request.estimated_tokens - prefix.tokens, 0)
        # A helper's parent waits for it, so it counts as under way, as a resumed card does.
        seat.underway = seat.underway or request.is_aside or len(request.messages) > 1
        if request.rewritten:
            seat.expected = 0
        self._admitted[key] = admitted = asyncio.Event()
        self.ledger.ask(seat)
        self._settle()
        with waiting():
            await admitted.wait()
        return seat

    def replied(self, seat: Reservation, usage: Usage, seconds: float) -> None:
        self.ledger.replied(seat, usage, seconds, time.monotonic())
        self._settle()

    def throttled(self) -> None:
        self.ledger.budget.throttled(self.ledger.seated.values())

    def leave(self, key: str, *, ended: bool = False) -> None:
        self._admitted.pop(key, None)
        self.ledger.leave(key, ended=ended)
        self._settle()

    def _settle(self) -> None:
        self.ledger.settle(now := time.monotonic())
        for key in self._admitted.keys() & self.ledger.seated.keys():
            self._admitted.pop(key).set()
        self._watch_the_idle(now)
        if not self.ledger.waiting:
            self.on_room()

    def _watch_the_idle(self, now: float) -> None:
        if self._timer:
            self._timer.cancel()
        if (when := self.ledger.next_vacancy(now)) is not None:
            self._timer = asyncio.get_running_loop().call_later(when - now, self._settle)
