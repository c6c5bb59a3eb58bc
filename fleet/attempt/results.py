"""The ways in which an attempt can end."""

from dataclasses import dataclass

from board.cards import Need
from fleet.gates.rework import Rework
from fleet.gates.verification import Passed


@dataclass(frozen=True, slots=True)
class Blocked:
    """The agent needs an answer or a permission from a person."""

    need: Need
    reason: str


@dataclass(frozen=True, slots=True)
class OutOfAttempts:
    """The work needs rework, and `limits.attempts` allows no more."""

    rework: Rework

    @property
    def reason(self) -> str:
        return self.rework.reason


@dataclass(frozen=True, slots=True)
class Failed:
    reason: str


@dataclass(frozen=True, slots=True)
class Interrupted:
    """The attempt was stopped from outside. The card keeps its work, and is queued or paused."""

    reason: str | None = None


AttemptResult = Passed | Blocked | OutOfAttempts | Failed | Interrupted


def is_flawless(result: AttemptResult) -> bool:
    """Whether the checks passed, and nothing in the work itself calls for a review."""
    return isinstance(result, Passed) and result.ruling.is_flawless
