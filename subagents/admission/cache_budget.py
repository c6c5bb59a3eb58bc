"""The budget for a server that reports the size of its prefix cache.

The constants were chosen with `python -m benchmarks.simulator`. Run it after you change one.
"""

import math
from dataclasses import dataclass, field

from board.usage import Usage
from subagents.admission.budgets import Budget, Reservations
from subagents.admission.cache_size import CacheSize
from subagents.admission.forecast import Forecast
from subagents.admission.reservation import Reservation

# A conversation is admitted if the predicted peak is at most this much of the room, and is paused
# if it is more than that much. The gap keeps the same conversations at work.
_ADMIT_BELOW, _PAUSE_ABOVE = 0.95, 1.15
# A hybrid model loses a whole history with its checkpoint, and that is evicted before the blocks
# of conversations that have just left. So part of its cache is left for those.
_HYBRID_FILL = 0.87
# An agent that lends its place usually loses its history, so short commands do not lend it.
GRACE_SECONDS = 60.0
# Trust falls while more than this many tokens are lost for each new one, and otherwise rises.
_TOLERATED_LOSS = 0.3
_MIN_TRUST = 0.25  # misses may have a cause that running fewer agents does not fix
_TRUST_AFTER_REFUSAL = 0.9
# The numbers of requests are averages over about this many readings.
_READINGS = 10


@dataclass
class CacheBudget(Budget):
    """Admits conversations while their predicted peak size fits in the server's prefix cache."""

    size: CacheSize
    forecast: Forecast = field(default_factory=Forecast)
    window: float = math.inf
    # The fraction of its room that fleet counts on, given the misses that it has seen.
    trust: float = 1.0
    _own_requests: float = 0
    _other_requests: float = 0

    def __post_init__(self) -> None:
        self.forecast.fit_first_guess(self.window)

    def admits(self, reservations: Reservations) -> bool:
        return self._peak(reservations) <= self._room(reservations) * self.trust * _ADMIT_BELOW

    def keeps(self, reservation: Reservation, others: Reservations) -> bool:
        """When not all conversations fit, the smallest pause: they are cheapest to recompute."""
        larger = [each for each in others if each.own_tokens >= reservation.own_tokens]
        return not larger or self._holds([*larger, reservation])

    def grace_seconds(self, admitted: Reservations) -> float:
        return GRACE_SECONDS

    def observe(
        self, reservation: Reservation, admitted: Reservations, usage: Usage, seconds: float
    ) -> None:
        if not reservation.is_aside:
            self.forecast.reached(reservation.turns + 1)
        if not (expected := reservation.expected_cached) or usage.prompt_tokens is None:
            return
        added = max(usage.prompt_tokens - expected, 0)
        self.forecast.grew(added)
        cached = expected if usage.cached_tokens is None else usage.cached_tokens
        lost = max(expected - cached - 2 * self.size.block, 0)
        self._set_trust(self.trust + (_TOLERATED_LOSS * added - lost) / self.size.capacity)

    def ended(self, reservation: Reservation) -> None:
        if not reservation.is_aside:
            self.forecast.ended(reservation.turns)

    def throttled(self, admitted: Reservations) -> None:
        used = self._after_next_turn(admitted) / max(self._room(admitted), 1)
        self._set_trust(min(self.trust, used) * _TRUST_AFTER_REFUSAL)

    def saw_requests(self, own: int, total: int) -> None:
        self._own_requests += (own - self._own_requests) / _READINGS
        self._other_requests += (total - own - self._other_requests) / _READINGS

    def _holds(self, reservations: Reservations) -> bool:
        room = self._room(reservations)
        fits_now = self._after_next_turn(reservations) <= room * self.trust
        return fits_now and self._peak(reservations) <= room * _PAUSE_ABOVE

    def _after_next_turn(self, reservations: Reservations) -> float:
        extra = self.size.overhead + self.forecast.growth
        return sum(each.own_tokens + extra for each in reservations)

    def _peak(self, reservations: Reservations) -> float:
        return self.forecast.peak(reservations, self.size.overhead, self.window)

    def _room(self, reservations: Reservations) -> float:
        fill = _HYBRID_FILL if self.size.state_tokens else 1
        prefixes = {each.prefix: each.prefix_tokens for each in reservations}
        return self.size.capacity * fill * self._share() - sum(prefixes.values())

    def _share(self) -> float:
        """This fleet's part of a server that others use too.

        Two fleets' parts add up to 1. The square roots favour the fleet with fewer requests, so
        the parts move towards a half each.
        """
        own, other = math.sqrt(max(self._own_requests, 1)), math.sqrt(max(self._other_requests, 0))
        return own / (own + other)

    def _set_trust(self, trust: float) -> None:
        self.trust = min(max(trust, _MIN_TRUST), 1)
