"""Decides which conversations are admitted to a server. No I/O: the caller gives the time."""

from dataclasses import dataclass, field
from math import inf

from board.usage import Usage
from subagents.admission.budgets import Budget
from subagents.admission.cache_size import Activity
from subagents.admission.reservation import Reservation

# With this many agents in long commands, their machine is the bottleneck, so lending more places
# would gain nothing. Cards that fit without a lent place still start.
_MAX_LENT = 16


@dataclass
class Ledger:
    budget: Budget
    # Each reservation is in one of these two tables, by its key.
    admitted: dict[str, Reservation] = field(default_factory=dict)
    # These have a request to send, and do not fit yet.
    waiting: dict[str, Reservation] = field(default_factory=dict)

    def find(self, key: str) -> Reservation | None:
        return self.admitted.get(key) or self.waiting.get(key)

    def book(self, reservation: Reservation, now: float) -> bool:
        """Admit a card that has not started, if it fits and no conversation is waiting."""
        if self.waiting:
            return False
        others = self._competing_with(reservation, now)
        if len(self.admitted) - len(others) >= _MAX_LENT:
            others = list(self.admitted.values())
        return self._try_admit(reservation, others)

    def request_turn(self, reservation: Reservation, now: float) -> bool:
        """The conversation has a request to send. Returns False if it has to wait."""
        reservation.idle_since, reservation.has_requested = None, True
        key = reservation.key
        if key in self.admitted:
            if self.budget.keeps(reservation, self._competing_with(reservation, now)):
                return True
            del self.admitted[key]
        self.waiting[key], reservation.expected_cached = reservation, 0
        return False

    def admit_waiting(self, now: float) -> list[Reservation]:
        """Admit waiting conversations in order while they fit, and return them."""
        admitted = []
        for reservation in sorted(self.waiting.values(), key=_order):
            if not self._try_admit(reservation, self._competing_with(reservation, now)):
                break
            admitted.append(self.waiting.pop(reservation.key))
        return admitted

    def replied(self, reservation: Reservation, usage: Usage, seconds: float, now: float) -> None:
        self.budget.observe(reservation, self.admitted.values(), usage, seconds)
        if usage.total:
            reservation.own_tokens = max(usage.total - reservation.prefix_tokens, 0)
        reservation.expected_cached = usage.prompt_tokens or 0
        reservation.turns += 1
        reservation.idle_since = now

    def leave(self, key: str, *, ended: bool) -> None:
        reservation = self.admitted.pop(key, None) or self.waiting.pop(key, None)
        if ended and reservation and reservation.turns:
            self.budget.ended(reservation)

    def saw(self, activity: Activity) -> None:
        self.budget.saw(activity, sum(each.is_in_flight for each in self.admitted.values()))

    def next_vacancy(self, now: float) -> float | None:
        """When the next idle agent lends its place, if nothing else happens first."""
        grace = self.budget.grace_seconds(self.admitted.values())
        idle = (each.idle_since for each in self.admitted.values() if each.idle_since is not None)
        return min((since + grace for since in idle if now < since + grace < inf), default=None)

    def _try_admit(self, reservation: Reservation, others: list[Reservation]) -> bool:
        """One that competes with no other is always admitted, so something always runs."""
        if others and not self.budget.admits([*others, reservation]):
            return False
        self.admitted[reservation.key] = reservation
        return True

    def _competing_with(self, reservation: Reservation, now: float) -> list[Reservation]:
        grace = self.budget.grace_seconds(self.admitted.values())

        def competes(other: Reservation) -> bool:
            if other.idle_since is None:
                # A card that is only booked may be slow to start, so it never holds up a request.
                return other.has_requested or not reservation.has_requested
            waits_for_it = reservation.is_aside and other.card == reservation.card
            return now < other.idle_since + grace and not waits_for_it

        others = (each for each in self.admitted.values() if each is not reservation)
        return list(filter(competes, others))


def _order(reservation: Reservation) -> tuple[bool, bool, int, int]:
    """Helpers go first, since their agents hold places. Then the begun, the urgent, the large."""
    is_new = not reservation.turns
    return not reservation.is_aside, is_new, -reservation.urgency, -reservation.own_tokens
