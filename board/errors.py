"""Fleet's exceptions. Every error that a user can meet names its cause and its fix."""

import difflib
from collections.abc import Iterable


class FleetError(Exception):
    def __init__(self, cause: str, fix: str = "") -> None:
        super().__init__(f"{cause}\n{fix}" if fix else cause)
        self.cause = cause
        self.fix = fix


class InvalidInput(FleetError):
    """The user's arguments, config or plan are wrong."""


class EnvironmentProblem(FleetError):
    """The machine or the repository lacks something that fleet needs."""


class Refused(FleetError):
    """The request is valid, but the current state does not allow it."""


class Outage(FleetError):
    """Something that the run needs became unavailable. The next run continues from here."""


def how_to_install(extra: str) -> str:
    return (
        f"Install fleet with the extra [{extra}]. "
        f"In fleet's checkout, run: pipx install --force '.[{extra}]'"
    )


def did_you_mean(name: str, known: Iterable[str]) -> str:
    """A sentence that suggests the nearest known name, with a trailing space, or ""."""
    by_folded = {candidate.casefold(): candidate for candidate in known}
    nearest = difflib.get_close_matches(name.casefold(), by_folded, n=1, cutoff=0.5)
    return f"Did you mean {by_folded[nearest[0]]!r}? " if nearest else ""
