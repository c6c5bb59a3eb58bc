"""Predicts how much room conversations will need, from how others have grown and ended."""

import math
from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from typing import Self

from subagents.admission.reservation import Reservation

# The tokens of a turn and of its reply in published runs, which hold until turns have been seen.
_FIRST_GROWTH, _FIRST_REPLY = 600, 250
_AVERAGED_TURNS = 200
# In those runs few conversations end early, and then a twentieth end at each turn: a heavy tail.
_LATE_ENDING, _EARLY_TURNS = 0.05, 10
# Those runs count as much as this many conversations, and an earlier run as much as that many.
_GUESS_WEIGHT, REMEMBERED = 4, 16
# The numbers of turns from now at which the total is predicted.
_HORIZONS = (1, 3, 6, 10, 16, 24, 36, 54)


@dataclass
class Forecast:
    """A Kaplan-Meier estimate of how many turns conversations take.

    A conversation that is still at work counts too, as one that has lasted at least that long.
    Those that end first are the shortest, so they alone would make the estimate too low.
    """

    # The tokens that a turn adds.
    growth: float = _FIRST_GROWTH
    _samples: int = 1
    # By number of turns: how many conversations have got that far, and how many ended there.
    _reached: Counter[int] = field(default_factory=Counter)
    _ended: Counter[int] = field(default_factory=Counter)
    # By number of turns, the fraction of conversations that go on. Filled in when it is needed.
    _survival: list[float] = field(default_factory=list)
    reply: float = _FIRST_REPLY

    @classmethod
    def remembering(cls, lengths: Sequence[int], growth: float) -> Self:
        reached = Counter(turn for length in lengths for turn in range(1, length + 1))
        return cls(growth, REMEMBERED, reached, Counter(lengths))

    @property
    def lengths(self) -> list[int]:
        """An even sample of the numbers of turns that conversations have taken."""
        every = sorted(self._ended.elements())
        count = min(len(every), REMEMBERED)
        return [every[(2 * place + 1) * len(every) // (2 * count)] for place in range(count)]

    def grew(self, tokens: int, reply: int) -> None:
        self._samples = min(self._samples + 1, _AVERAGED_TURNS)
        self.growth += (tokens - self.growth) / self._samples
        self.reply += (reply - self.reply) / self._samples

    def reached(self, turns: int) -> None:
        self._reached[turns] += 1
        self._survival = []

    def ended(self, turns: int) -> None:
        self._ended[turns] += 1
        self._survival = []

    def peak(
        self, reservations: Collection[Reservation], turns: float, overhead: int, largest: float
    ) -> float:
        """The most tokens that these are expected to hold within so many turns, taken at one pace.

        Each holds `overhead` besides its own tokens, which never exceed `largest`.
        """
        # Whether a conversation's last reply was its final one is not known until it leaves.
        known = [(max(each.turns - 1, 0), each.own_tokens) for each in reservations]
        survival = self._survival_until(max(known, default=(0, 0))[0] + _HORIZONS[-1])

        def total(ahead: int) -> float:
            return sum(
                (min(size + ahead * self.growth, largest) + overhead)
                * (survival[taken + ahead - 1] / survival[taken])
                for taken, size in known
            )

        return max(map(total, {math.ceil(min(ahead, turns)) for ahead in _HORIZONS}))

    def _survival_until(self, last: int) -> list[float]:
        if len(self._survival) <= last:
            self._survival, going_on, ending = [], 1.0, 0.0
            for turns in range(last + 1):
                # Past the turns that have been seen, they go on ending at the last rate.
                guess = max(ending, _LATE_ENDING * turns / (turns + _EARLY_TURNS))
                ended, reached = self._ended.get(turns, 0), self._reached.get(turns, 0)
                ending = min((ended + _GUESS_WEIGHT * guess) / (reached + _GUESS_WEIGHT), 0.5)
                going_on *= 1 - ending
                self._survival.append(max(going_on, 1e-200))  # it is divided by
        return self._survival
