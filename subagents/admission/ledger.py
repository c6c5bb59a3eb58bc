"""Who has a place on a server, who waits for one, and who is away. No I/O: the time is given."""

from dataclasses import dataclass, field

from board.usage import Usage
from subagents.admission.budgets import Budget, Reservation

# An agent's place is kept for it through a command of up to this long. It is about the time that a
# server takes to fill its cache, which is when keeping a place has cost as much as refilling it.
KEPT_SECONDS = 10.0
# While the server has little else to do, refilling costs little, so the wait shrinks towards this.
LEAST_KEPT_SECONDS = 1.0
# With this many in long commands, it is their machine that is the limit.
_MAX_AWAY = 16


@dataclass
class Ledger:
    budget: Budget
    seated: dict[str, Reservation] = field(default_factory=dict)
    waiting: dict[str, Reservation] = field(default_factory=dict)
    away: dict[str, Reservation] = field(default_factory=dict)

    def find(self, key: str) -> Reservation | None:
        return self.seated.get(key) or self.waiting.get(key) or self.away.get(key)

    def book(self, seat: Reservation, now: float) -> bool:
        """A place for a card that has yet to start. Those under way go before it."""
        if self.waiting or len(self.away) >= _MAX_AWAY or not self._make_room(seat, now):
            return False
        self.seated[seat.key] = seat
        return True

    def ask(self, seat: Reservation) -> None:
        """It wants its next turn. If it is not seated after this, it has to wait."""
        seat.idle_since, seat.has_asked = None, True
        self.away.pop(seat.key, None)
        if seat.key not in self.seated or self._must_pause(seat):
            self.seated.pop(seat.key, None)
            self.waiting[seat.key] = seat
            seat.expected = 0

    def settle(self, now: float) -> None:
        """Seat those who wait, in order, for as long as there is room."""
        for seat in sorted(
            self.waiting.values(), key=lambda s: (not s.underway, -s.urgency, -s.own)
        ):
            if not self._make_room(seat, now):
                return
            self.seated[seat.key] = self.waiting.pop(seat.key)

    def replied(self, seat: Reservation, usage: Usage, seconds: float, now: float) -> None:
        self.budget.observe(seat, self.seated.values(), usage, seconds)
        seat.own = max(usage.total - seat.shared, 0) if usage.total else seat.own
        seat.expected, seat.underway, seat.idle_since = usage.prompt_tokens or 0, True, now

    def leave(self, key: str, *, ended: bool) -> None:
        if ended and (seat := self.find(key)) and seat.underway:
            self.budget.ended(seat)
        for table in (self.seated, self.waiting, self.away):
            table.pop(key, None)
        # The server evicts what is oldest, so idle agents lose their blocks before this one's go.
        for other in self.seated.values():
            if other.idle_since is not None:
                other.expected = 0

    def next_vacancy(self, now: float) -> float | None:
        """When the next idle agent's place can be given away, if nothing else happens first."""
        idle = [seat.idle_since for seat in self.seated.values() if seat.idle_since is not None]
        due = (since + self._kept_seconds() for since in idle)
        return min((time for time in due if time > now), default=None)

    def _make_room(self, seat: Reservation, now: float) -> bool:
        """A place is taken from an idle agent only for one who needs it. Someone always runs."""
        seats, kept = list(self.seated.values()), self._kept_seconds()
        overdue = [s for s in seats if s.idle_since is not None and s.idle_since + kept <= now]
        overdue.sort(key=lambda each: each.idle_since or 0)
        for count in range(len(overdue) + 1):
            leaving = {each.key for each in overdue[:count]}
            staying = [each for each in seats if each.key not in leaving]
            # A card that is only booked may be long in coming, and holds up no one who is here.
            rivals = [each for each in staying if each.has_asked or not seat.has_asked]
            if not rivals or self.budget.admits([*rivals, seat]):
                self.away |= {key: self.seated.pop(key) for key in leaving}
                return True
        return False

    def _must_pause(self, seat: Reservation) -> bool:
        """Where not all fit, the smallest pause: theirs are the least tokens to compute again."""
        larger = [s for s in self.seated.values() if (s.own, s.key) >= (seat.own, seat.key)]
        return len(larger) > 1 and not self.budget.holds(larger)

    def _kept_seconds(self) -> float:
        busy = sum(seat.idle_since is None for seat in self.seated.values())
        return max(KEPT_SECONDS * busy / max(len(self.seated), 1), LEAST_KEPT_SECONDS)
