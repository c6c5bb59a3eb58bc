"""Estimates whether a set of conversations fits on a server. No I/O and no clock.

With `jobs = "auto"`, a server that reports its cache's size gets a `CacheBudget`, and any other a
`LatencyBudget`. With a number for `jobs`, every server gets an `UnlimitedBudget`.
"""

from collections.abc import Collection
from typing import Protocol

from board.usage import Usage
from subagents.admission.cache_size import Activity
from subagents.admission.reservation import Reservation

Reservations = Collection[Reservation]


class Budget(Protocol):
    """The methods that learn do nothing, unless a budget overrides them."""

    def admits(self, reservations: Reservations) -> bool:
        """Whether all of these are likely to fit until they end."""

    def keeps(self, reservation: Reservation, others: Reservations) -> bool:
        """Whether a conversation that was admitted may take its next turn."""

    def grace_seconds(self, admitted: Reservations) -> float:
        """How long an agent may run a command before it lends its place to another."""

    def observe(
        self, reservation: Reservation, admitted: Reservations, usage: Usage, seconds: float
    ) -> None:
        """Learn from a reply. `reservation` is still as it was before the reply."""
        return

    def ended(self, reservation: Reservation) -> None:
        """Learn from a conversation that has finished its work."""
        return

    def throttled(self, admitted: Reservations) -> None:
        """Back off, because the server has refused a request as one too many."""
        return

    def saw(self, activity: Activity, own_requests: int) -> None:
        """Learn from the server's metrics."""
        return


class UnlimitedBudget(Budget):
    """Admits every conversation. The user has set the limit by giving `jobs` a number."""

    def admits(self, reservations: Reservations) -> bool:
        return True

    def keeps(self, reservation: Reservation, others: Reservations) -> bool:
        return True

    def grace_seconds(self, admitted: Reservations) -> float:
        return float("inf")
