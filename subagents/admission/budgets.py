"""Estimates whether a set of conversations fits on a server. No I/O and no clock.

With `jobs = "auto"`, a server that reports its cache's size gets a `CacheBudget`, and any other a
`LatencyBudget`. With a number for `jobs`, every server gets an `UnlimitedBudget`.
"""

from collections.abc import Collection
from dataclasses import dataclass, field
from typing import Protocol, Self

from board.usage import Usage


@dataclass(slots=True)
class Reservation:
    """One conversation's claim on a server."""

    key: str
    # The prefix's digest and size. Conversations with the same prefix share it in the cache.
    prefix: str
    prefix_tokens: int
    # The conversation's tokens after the prefix.
    own_tokens: int = 0
    # The length of the chain of cards that wait for this one.
    urgency: int = 0
    # Whether the conversation has begun. Those that have are admitted before new ones.
    underway: bool = False
    # False while the card is only booked. It may never send this server a request.
    has_requested: bool = False
    # The tokens of the next prompt that should hit the cache. 0 if that is not known.
    expected_cached: int = 0
    # When the last reply came. None once the next request has been made.
    idle_since: float | None = None


class Budget(Protocol):
    def admits(self, reservations: Collection[Reservation]) -> bool:
        """Whether all of these are likely to fit until they end."""

    def holds(self, reservations: Collection[Reservation]) -> bool:
        """Whether all of these fit for one more turn."""

    def observe(
        self,
        reservation: Reservation,
        reservations: Collection[Reservation],
        usage: Usage,
        seconds: float,
    ) -> None:
        """Learn from a reply. `reservation` still has the sizes that it had before the reply."""

    def ended(self, reservation: Reservation) -> None:
        """Learn from the final size of a conversation."""

    def throttled(self, reservations: Collection[Reservation]) -> None:
        """Back off, because the server has answered 429."""


@dataclass
class UnlimitedBudget:
    """Admits every conversation. The user has set the limit by giving `jobs` a number."""

    def admits(self, reservations: Collection[Reservation]) -> bool:
        return True

    holds = admits

    def observe(
        self,
        reservation: Reservation,
        reservations: Collection[Reservation],
        usage: Usage,
        seconds: float,
    ) -> None:
        pass

    def ended(self, reservation: Reservation) -> None:
        pass

    def throttled(self, reservations: Collection[Reservation]) -> None:
        pass


_INITIAL_TYPICAL_TOKENS = 16_000  # or a fifth of the window, if that is less
_SMOOTHING = 0.25
_MIN_SHARE = 0.25  # misses may have a cause that running fewer agents does not fix
_SHRINK = 0.9
_REGROW = 0.02


@dataclass
class CacheBudget:
    """Admits conversations while their predicted peak size fits in the server's prefix cache."""

    capacity: int
    block: int
    # A conversation's final size, without its prefix. This is a guess until some have ended.
    typical: float
    # The fraction of the cache that fleet counts on. Misses lower it, and hits raise it again.
    share: float = 1.0
    # How much a conversation grows in a turn.
    growth: float = 200

    @classmethod
    def of(cls, capacity: int, block: int, window: int | None) -> Self:
        return cls(
            capacity,
            block,
            min((window or _INITIAL_TYPICAL_TOKENS * 5) / 5, _INITIAL_TYPICAL_TOKENS),
        )

    def admits(self, reservations: Collection[Reservation]) -> bool:
        # Assume that all conversations grow at one rate, and that each ends at the typical size.
        # The total then peaks just before one of them ends, so try each end, largest first.
        sizes = sorted((reservation.own_tokens for reservation in reservations), reverse=True)
        rest, peak = sum(sizes), 0.0
        for finished, size in enumerate(sizes):
            still_to_grow = max(self.typical - size, self.growth)
            peak = max(peak, rest + (len(sizes) - finished) * (still_to_grow + self.block))
            rest -= size
        return peak <= self._available(reservations)

    def holds(self, reservations: Collection[Reservation]) -> bool:
        return sum(
            reservation.own_tokens + self.growth + self.block for reservation in reservations
        ) <= self._available(reservations)

    def observe(
        self,
        reservation: Reservation,
        reservations: Collection[Reservation],
        usage: Usage,
        seconds: float,
    ) -> None:
        if not reservation.expected_cached or usage.prompt_tokens is None:
            return
        self.growth += _SMOOTHING * (
            max(usage.prompt_tokens - reservation.expected_cached, 0) - self.growth
        )
        if (
            usage.cached_tokens is not None
            and usage.cached_tokens < reservation.expected_cached - 2 * self.block
        ):
            self.throttled(reservations)
        else:
            self.share = min(self.share + _REGROW, 1)

    def ended(self, reservation: Reservation) -> None:
        self.typical += _SMOOTHING * (reservation.own_tokens - self.typical)

    def throttled(self, reservations: Collection[Reservation]) -> None:
        used = (
            _prefix_tokens(reservations)
            + sum(reservation.own_tokens + self.growth for reservation in reservations)
        ) / self.capacity
        self.share = max(min(self.share, used) * _SHRINK, _MIN_SHARE)

    def _available(self, reservations: Collection[Reservation]) -> float:
        return self.capacity * self.share - _prefix_tokens(reservations)


def _prefix_tokens(reservations: Collection[Reservation]) -> int:
    return sum(
        {reservation.prefix: reservation.prefix_tokens for reservation in reservations}.values()
    )


_TOO_SLOW = 3.0  # times the fewest seconds per token that the server has shown
_PROMPT_TOKENS_PER_TOKEN = 20  # reading a prompt is about this much quicker than writing a reply
_TOKENS_PER_REQUEST = 20


@dataclass
class LatencyBudget:
    """Admits one more agent while replies stay quick, and fewer agents when they slow down."""

    agents: float = 4
    # Seconds per token, for each reply since `agents` was last reviewed.
    _paces: list[float] = field(default_factory=list)
    _best: float = float("inf")
    _just_throttled: bool = False

    def admits(self, reservations: Collection[Reservation]) -> bool:
        return len(reservations) <= self.agents

    holds = admits

    def observe(
        self,
        reservation: Reservation,
        reservations: Collection[Reservation],
        usage: Usage,
        seconds: float,
    ) -> None:
        cached = reservation.expected_cached if usage.cached_tokens is None else usage.cached_tokens
        read = max((usage.prompt_tokens or 0) - cached, 0)
        work = (usage.completion_tokens or 0) + read / _PROMPT_TOKENS_PER_TOKEN
        self._paces.append(seconds / (work + _TOKENS_PER_REQUEST))
        self._just_throttled = False
        if len(self._paces) < self.agents:
            return
        paces, self._paces = sorted(self._paces), []
        # A lone agent waits for no other, so its pace is the best that the server has now.
        self._best = paces[0] if self.agents < 2 else min(self._best, paces[len(paces) // 4])
        if paces[len(paces) // 2] > _TOO_SLOW * self._best:
            self.agents = max(self.agents * 0.75, 1)
        elif len(reservations) + 1 > self.agents:
            self.agents += 1

    def ended(self, reservation: Reservation) -> None:
        pass

    def throttled(self, reservations: Collection[Reservation]) -> None:
        if not self._just_throttled:  # requests that were sent together are refused together
            self.agents = max(min(self.agents, len(reservations)) / 2, 1)
            self._paces, self._just_throttled = [], True
