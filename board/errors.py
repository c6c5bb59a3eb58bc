"""The one exception tree. Every error that a user can meet names its cause and its fix."""

import difflib
from collections.abc import Iterable


class FleetError(Exception):
    def __init__(self, cause: str, fix: str = "") -> None:
        super().__init__(f"{cause}\n{fix}" if fix else cause)
        self.cause = cause
        self.fix = fix


class InvalidInput(FleetError):
    """What the user typed or wrote cannot be right."""


class EnvironmentProblem(FleetError):
    """The machine or the repository lacks something that fleet needs."""


class Refused(FleetError):
    """The request makes sense, but not as things stand."""


class Outage(FleetError):
    """Something that the run needs went away. The next run goes on from here."""


def did_you_mean(name: str, known: Iterable[str]) -> str:
    """A sentence that suggests the nearest known name, ready to stand before another."""
    by_folded = {candidate.casefold(): candidate for candidate in known}
    nearest = difflib.get_close_matches(name.casefold(), by_folded, n=1, cutoff=0.5)
    return f"Did you mean {by_folded[nearest[0]]!r}? " if nearest else ""
