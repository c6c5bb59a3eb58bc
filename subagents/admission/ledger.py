"""Decides which conversations are admitted to a server. No I/O: the caller gives the time."""

from dataclasses import dataclass, field

from board.usage import Usage
from subagents.admission.budgets import Budget, Reservation

# An agent stays admitted while it runs a command of up to this long. A server takes about this long
# to fill its cache, so by then holding the reservation has cost as much as a refill would.
GRACE_SECONDS = 10.0
# A refill costs little on a server that is mostly idle, so the grace period shrinks towards this.
MIN_GRACE_SECONDS = 1.0
# With this many agents in long commands, their machine is the bottleneck, so no new card starts.
_MAX_AWAY = 16


@dataclass
class Ledger:
    budget: Budget
    # Each reservation is in one of these three tables, by its key.
    # These may send requests.
    admitted: dict[str, Reservation] = field(default_factory=dict)
    # These have a request to send, and do not fit yet.
    waiting: dict[str, Reservation] = field(default_factory=dict)
    # These were displaced during a long command, and must be admitted again for their next turn.
    away: dict[str, Reservation] = field(default_factory=dict)

    def find(self, key: str) -> Reservation | None:
        return self.admitted.get(key) or self.waiting.get(key) or self.away.get(key)

    def book(self, reservation: Reservation, now: float) -> bool:
        """Admit a card that has not started, if it fits and no conversation is waiting."""
        return not self.waiting and len(self.away) < _MAX_AWAY and self._try_admit(reservation, now)

    def request_turn(self, reservation: Reservation) -> None:
        """The conversation has a request to send. It either stays admitted or has to wait."""
        reservation.idle_since, reservation.has_requested = None, True
        self.away.pop(reservation.key, None)
        if reservation.key not in self.admitted or self._must_pause(reservation):
            self.admitted.pop(reservation.key, None)
            self.waiting[reservation.key] = reservation
            reservation.expected_cached = 0

    def admit_waiting(self, now: float) -> None:
        """Admit waiting conversations while they fit: begun first, then urgent, then large."""
        for reservation in sorted(
            self.waiting.values(), key=lambda s: (not s.underway, -s.urgency, -s.own_tokens)
        ):
            if not self._try_admit(reservation, now):
                return
            del self.waiting[reservation.key]

    def replied(self, reservation: Reservation, usage: Usage, seconds: float, now: float) -> None:
        self.budget.observe(reservation, self.admitted.values(), usage, seconds)
        if usage.total:
            reservation.own_tokens = max(usage.total - reservation.prefix_tokens, 0)
        reservation.expected_cached = usage.prompt_tokens or 0
        reservation.underway, reservation.idle_since = True, now

    def leave(self, key: str, *, ended: bool) -> None:
        if ended and (reservation := self.find(key)) and reservation.underway:
            self.budget.ended(reservation)
        for table in (self.admitted, self.waiting, self.away):
            table.pop(key, None)
        # The server evicts its oldest blocks first. Idle agents' blocks are older than these.
        for other in self.admitted.values():
            if other.idle_since is not None:
                other.expected_cached = 0

    def next_vacancy(self, now: float) -> float | None:
        """When the next idle agent's grace period ends, if nothing else happens first."""
        idle = [each.idle_since for each in self.admitted.values() if each.idle_since is not None]
        due = (since + self._grace_seconds() for since in idle)
        return min((time for time in due if time > now), default=None)

    def _try_admit(self, reservation: Reservation, now: float) -> bool:
        """Admit the reservation if the budget allows, displacing as few idle agents as possible.

        A reservation that competes with no other is always admitted, so something always runs.
        """
        admitted, grace = list(self.admitted.values()), self._grace_seconds()
        overdue = [s for s in admitted if s.idle_since is not None and s.idle_since + grace <= now]
        overdue.sort(key=lambda each: each.idle_since or 0)
        for count in range(len(overdue) + 1):
            leaving = {each.key for each in overdue[:count]}
            staying = [each for each in admitted if each.key not in leaving]
            # A card that is only booked may be slow to start, so it never holds up a request.
            competing = [
                each for each in staying if each.has_requested or not reservation.has_requested
            ]
            if not competing or self.budget.admits([*competing, reservation]):
                self.away |= {key: self.admitted.pop(key) for key in leaving}
                self.admitted[reservation.key] = reservation
                return True
        return False

    def _must_pause(self, reservation: Reservation) -> bool:
        """When not all conversations fit, the smallest pause: they are cheapest to recompute."""
        larger = [
            s
            for s in self.admitted.values()
            if (s.own_tokens, s.key) >= (reservation.own_tokens, reservation.key)
        ]
        return len(larger) > 1 and not self.budget.holds(larger)

    def _grace_seconds(self) -> float:
        busy = sum(reservation.idle_since is None for reservation in self.admitted.values())
        return max(GRACE_SECONDS * busy / max(len(self.admitted), 1), MIN_GRACE_SECONDS)
