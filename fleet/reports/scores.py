"""How a model did on the tasks of `fleet eval`."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import reduce
from pathlib import Path
from statistics import NormalDist

from board.usage import Usage, add_known

_Z_95 = NormalDist().inv_cdf(0.975)


@dataclass(frozen=True, slots=True)
class Result:
    commit: str
    solved: bool
    # Why it is not solved.
    reason: str | None
    turns: int
    usage: Usage
    cost: float | None


@dataclass(frozen=True, slots=True)
class Score:
    # As the user named it.
    name: str
    # As its server names it. None for an external agent.
    model: str | None
    results: Sequence[Result]
    # Holds each task's diff, log and test output.
    folder: Path

    @property
    def solved(self) -> int:
        return sum(each.solved for each in self.results)

    @property
    def rate(self) -> float | None:
        return self.solved / len(self.results) if self.results else None

    @property
    def interval(self) -> tuple[float, float] | None:
        return wilson_interval(self.solved, len(self.results)) if self.results else None

    @property
    def turns(self) -> int:
        return sum(each.turns for each in self.results)

    @property
    def usage(self) -> Usage:
        return sum((each.usage for each in self.results), Usage())

    @property
    def cost(self) -> float | None:
        return reduce(add_known, (each.cost for each in self.results), None)


def wilson_interval(successes: int, trials: int) -> tuple[float, float]:
    """The 95% interval of a rate. Unlike the normal one, it holds for few trials and at 0 or 1."""
    square = _Z_95**2
    centre = (successes + square / 2) / (trials + square)
    spread = math.sqrt(square * (successes * (trials - successes) / trials + square / 4))
    margin = spread / (trials + square)
    return round(max(0.0, centre - margin), 4), round(min(1.0, centre + margin), 4)
