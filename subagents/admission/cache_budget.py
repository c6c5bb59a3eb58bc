"""The budget for a server that reports the size of its prefix cache.

It aims at the least time, and not at the fewest tokens. A step takes about as long for one more
conversation, so a fuller batch is worth computing some histories again. All costs are counted in
prompt tokens. The constants were chosen with `python -m benchmarks.simulator --half tune`.
"""

import math
from dataclasses import dataclass, field

from board.usage import Usage
from subagents.admission.budgets import Budget, Reservations
from subagents.admission.cache_size import Activity, CacheSize
from subagents.admission.forecast import Forecast
from subagents.admission.reservation import Reservation

# Admit below this much of the room, and pause above that much. The gap keeps the same ones at work.
_ADMIT_BELOW, _PAUSE_ABOVE = 0.97, 1.15
# This part of the GPU's cache is left spare, so that a history outlasts a slow tool. A hybrid
# model's checkpoint must outlast its reply too.
_SPARE, _HYBRID_SPARE = 0.1, 0.2
# A pause costs about as much as the tokens of this many turns, beyond those that it has outlasted.
_PAUSE_TURNS = 12
# An agent that lends its place usually loses its history, so short commands do not lend it.
GRACE_SECONDS = 60.0
# Trust falls while misses cost more than this part of what batching gains, and otherwise rises.
_TOLERATED_LOSS, _TRUST_RATE = 0.3, 0.2
_MIN_TRUST = 0.25  # misses may have a cause that running fewer agents does not fix
_TRUST_AFTER_REFUSAL = 0.9
_READINGS = 10  # the numbers of requests are averages over about this many


@dataclass
class CacheBudget(Budget):
    """Admits conversations while they will fit for long enough to pay for being paused."""

    size: CacheSize
    forecast: Forecast = field(default_factory=Forecast)
    window: float = math.inf
    activity: Activity = field(default_factory=Activity)
    # The fraction of its room that fleet counts on, given the misses that it has seen.
    trust: float = 1.0
    _own_requests: float = 0
    _other_requests: float = 0

    def admits(self, reservations: Reservations) -> bool:
        return self._peak(reservations) <= self._room(reservations) * _ADMIT_BELOW

    def keeps(self, reservation: Reservation, others: Reservations) -> bool:
        """When not all conversations fit, the smallest pause: they are cheapest to recompute."""
        kept = [reservation, *(e for e in others if e.own_tokens >= reservation.own_tokens)]
        needed = max(self._after_next_turn(kept), self._peak(kept) / _PAUSE_ABOVE)
        return needed <= self._room(kept) or len(kept) == 1

    def grace_seconds(self, admitted: Reservations) -> float:
        return GRACE_SECONDS

    def observe(
        self, reservation: Reservation, admitted: Reservations, usage: Usage, seconds: float
    ) -> None:
        if not reservation.is_aside:
            self.forecast.reached(reservation.turns + 1)
        if not (expected := reservation.expected_cached) or usage.prompt_tokens is None:
            return
        self.forecast.grew(max(usage.prompt_tokens - expected, 0), usage.completion_tokens or 0)
        cached = expected if usage.cached_tokens is None else usage.cached_tokens
        lost = max(expected - cached - 2 * self.size.block, 0)
        balance = _TOLERATED_LOSS * self._gain(admitted) - lost
        self._set_trust(self.trust + _TRUST_RATE * balance / self._capacity())

    def ended(self, reservation: Reservation) -> None:
        if not reservation.is_aside:
            self.forecast.ended(reservation.turns)

    def throttled(self, admitted: Reservations) -> None:
        used = self._after_next_turn(admitted) / max(self._room(admitted), 1)
        self._set_trust(self.trust * min(used, 1) * _TRUST_AFTER_REFUSAL)

    def saw(self, activity: Activity, own_requests: int) -> None:
        self.activity, others = activity, activity.requests - own_requests
        self._own_requests += (own_requests - self._own_requests) / _READINGS
        self._other_requests += (others - self._other_requests) / _READINGS

    def _gain(self, batch: Reservations) -> float:
        """What a turn saves by running in this batch: its share of the steps it would add later."""
        return self.forecast.reply * self.activity.computed_per_step / max(len(batch), 1)

    def _peak(self, reservations: Reservations) -> float:
        """Only an overflow that comes before the last conversation has paid for its pause counts.

        If its turns gain less than they add to the cost of that pause, it never does.
        """
        profit = self._gain(reservations) / max(self.forecast.growth, 1) - 1
        turns = _PAUSE_TURNS / profit if profit > 0 else math.inf
        return self.forecast.peak(reservations, turns, self.size.overhead, self.window)

    def _after_next_turn(self, reservations: Reservations) -> float:
        return self.forecast.peak(reservations, 1, self.size.overhead, self.window)

    def _capacity(self) -> float:
        """Loads run beside the steps, so CPU memory is free up to what a reply's time can load."""
        loadable = self.forecast.reply * self.activity.loaded_per_step
        return max(min(self.size.offloaded_tokens, self.size.tokens + loadable), self.size.tokens)

    def _room(self, reservations: Reservations) -> float:
        """Two fleets' shares add up to 1, and the square roots move them towards a half each."""
        own, other = math.sqrt(max(self._own_requests, 1)), math.sqrt(max(self._other_requests, 0))
        spare = self.size.tokens * (_HYBRID_SPARE if self.size.state_tokens else _SPARE)
        share = (self._capacity() - spare) * own / (own + other)
        prefixes = {each.prefix: each.prefix_tokens for each in reservations}
        return (share - sum(prefixes.values())) * self.trust

    def _set_trust(self, trust: float) -> None:
        self.trust = min(max(trust, _MIN_TRUST), 1)
