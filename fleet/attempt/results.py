"""The ways in which an attempt can end."""

from dataclasses import dataclass

from board.cards import Need
from fleet.attempt.rework import Rework


@dataclass(frozen=True, slots=True)
class Passed:
    """The agent finished, and the card's checks passed."""

    summary: str
    files: tuple[str, ...]
    head: str
    # What the review rules or the reviewer found. Any of these holds the card for a person.
    concerns: tuple[str, ...] = ()
    review_requested: bool = False
    # These do not hold the card, only its delivery. With review = "after", most concerns are flags.
    flags: tuple[str, ...] = ()

    @property
    def reason(self) -> str | None:
        """Why the card is held for review, if it is."""
        requested = ["review was asked for"] if self.review_requested else []
        return "; ".join([*self.concerns, *requested]) or None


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
    return isinstance(result, Passed) and not (result.concerns or result.flags)
