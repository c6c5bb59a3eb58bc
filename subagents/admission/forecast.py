"""Predicts how much room conversations will need, from how others have grown and ended."""

from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from typing import Self

from subagents.admission.reservation import Reservation

# Until a turn has been seen, one is assumed to add this many tokens: about a file of 150 lines.
_FIRST_GROWTH = 1500
# With a small window the guess is smaller, so that this many turns fit in it.
_TURNS_IN_WINDOW = 20
# The growth is an average over about this many turns.
_GROWTH_TURNS = 200
# Where little is known, a conversation of `t` turns is expected to take 30 + t more. The longer
# it has lasted, the more likely it is to be one of the long ones.
_TURNS_LEFT, _TURNS_LEFT_PER_TURN = 30, 1
# That guess counts as much as this many conversations.
_GUESS_WEIGHT = 4
# An earlier run counts as much as this many conversations, so that today's soon outweigh it.
REMEMBERED = 16
# The numbers of turns from now at which the total is predicted.
_HORIZONS = (1, 2, 3, 4, 6, 8, 11, 16, 22, 32, 45, 64)


@dataclass
class Forecast:
    """A Kaplan-Meier estimate of how many turns conversations take.

    A conversation that is still at work counts too, as one that has lasted at least that long.
    Those that end first are the shortest, so they alone would make the estimate too low.
    """

    # The tokens that a turn adds.
    growth: float = _FIRST_GROWTH
    _growth_samples: int = 1
    # By number of turns: how many conversations have got that far, and how many ended there.
    _reached: Counter[int] = field(default_factory=Counter)
    _ended: Counter[int] = field(default_factory=Counter)
    # By number of turns, the fraction of conversations that go on. Filled in when it is needed.
    _survival: list[float] = field(default_factory=list)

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

    def fit_first_guess(self, window: float) -> None:
        if self._growth_samples == 1:
            self.growth = min(self.growth, window / _TURNS_IN_WINDOW)

    def grew(self, tokens: int) -> None:
        self._growth_samples = min(self._growth_samples + 1, _GROWTH_TURNS)
        self.growth += (tokens - self.growth) / self._growth_samples

    def reached(self, turns: int) -> None:
        self._reached[turns] += 1
        self._survival = []

    def ended(self, turns: int) -> None:
        self._ended[turns] += 1
        self._survival = []

    def peak(self, reservations: Collection[Reservation], overhead: int, largest: float) -> float:
        """The most tokens that these are expected to hold at once, if all take turns at one pace.

        Each holds `overhead` besides its own tokens, which never exceed `largest`.
        """
        by_turns: dict[int, list[int]] = {}
        for reservation in reservations:
            by_turns.setdefault(reservation.turns, []).append(reservation.own_tokens)
        survival = self._survival_until(max(by_turns, default=0) + _HORIZONS[-1])
        totals = [0.0] * len(_HORIZONS)
        for turns, sizes in by_turns.items():
            # Whether a conversation's last reply was its final one is not known until it leaves.
            known = max(turns - 1, 0)
            weight, size = len(sizes) / survival[known], sum(sizes) / len(sizes)
            for place, ahead in enumerate(_HORIZONS):
                tokens = min(size + ahead * self.growth, largest) + overhead
                totals[place] += weight * survival[known + ahead - 1] * tokens
        return max(totals)

    def _survival_until(self, last: int) -> list[float]:
        if len(self._survival) <= last:
            self._survival, going_on, ending = [], 1.0, 0.0
            for turns in range(last + 1):
                # Past the turns that have been seen, they go on ending at the last rate.
                guess = max(ending, 1 / (_TURNS_LEFT + _TURNS_LEFT_PER_TURN * turns))
                ended, reached = self._ended.get(turns, 0), self._reached.get(turns, 0)
                ending = min((ended + _GUESS_WEIGHT * guess) / (reached + _GUESS_WEIGHT), 0.5)
                going_on *= 1 - ending
                self._survival.append(max(going_on, 1e-200))  # it is divided by
        return self._survival
