"""How many agents a server can take. Policy alone: no I/O, and no clock."""

from collections.abc import Collection
from dataclasses import dataclass, field
from typing import Protocol, Self

from board.usage import Usage


@dataclass(slots=True)
class Reservation:
    """One conversation's claim on a server."""

    key: str
    # Its prefix's digest and size. Conversations with one prefix store it once.
    prefix: str
    shared: int
    # Its tokens after the prefix.
    own: int = 0
    urgency: int = 0
    underway: bool = False
    # False for a place that is only booked. Its card may never ask this server for anything.
    has_asked: bool = False
    # How much of its next prompt is cached, unless that has been evicted. 0 where that is unsure.
    expected: int = 0
    # When its last reply came, if it has not asked since.
    idle_since: float | None = None


class Budget(Protocol):
    def admits(self, seats: Collection[Reservation]) -> bool:
        """Whether all of these are likely to fit until they end."""

    def holds(self, seats: Collection[Reservation]) -> bool:
        """Whether they fit for one more turn."""

    def observe(
        self, seat: Reservation, seats: Collection[Reservation], usage: Usage, seconds: float
    ) -> None:
        """`seat` has had a reply, and is still as it was when it asked."""

    def ended(self, seat: Reservation) -> None: ...

    def throttled(self, seats: Collection[Reservation]) -> None:
        """The server has answered 429."""


@dataclass
class Fixed:
    """With a number for `jobs`, the user has decided."""

    def admits(self, seats: Collection[Reservation]) -> bool:
        return True

    holds = admits

    def observe(
        self, seat: Reservation, seats: Collection[Reservation], usage: Usage, seconds: float
    ) -> None:
        pass

    def ended(self, seat: Reservation) -> None:
        pass

    def throttled(self, seats: Collection[Reservation]) -> None:
        pass


_FIRST_GUESS = 16_000  # tokens, or a fifth of the window
_SMOOTHING = 0.25
_LEAST_SHARE = 0.25  # misses may have a cause that no thrift can cure
_SHRINK = 0.9
_REGROW = 0.02


@dataclass
class CacheBudget:
    """For a server that says how many tokens its cache holds."""

    capacity: int
    block: int
    # How large a conversation gets, past its prefix. A guess, until some have ended.
    typical: float
    # The part of the cache that seems to be ours, going by the hits.
    share: float = 1.0
    # How much a conversation grows in a turn.
    growth: float = 200

    @classmethod
    def of(cls, capacity: int, block: int, window: int | None) -> Self:
        return cls(capacity, block, min((window or _FIRST_GUESS * 5) / 5, _FIRST_GUESS))

    def admits(self, seats: Collection[Reservation]) -> bool:
        # All grow alike, and each leaves at the typical size: the peak comes as one is about to.
        sizes = sorted((seat.own for seat in seats), reverse=True)
        rest, peak = sum(sizes), 0.0
        for gone, size in enumerate(sizes):
            to_come = max(self.typical - size, self.growth)
            peak = max(peak, rest + (len(sizes) - gone) * (to_come + self.block))
            rest -= size
        return peak <= self._room(seats)

    def holds(self, seats: Collection[Reservation]) -> bool:
        return sum(seat.own + self.growth + self.block for seat in seats) <= self._room(seats)

    def observe(
        self, seat: Reservation, seats: Collection[Reservation], usage: Usage, seconds: float
    ) -> None:
        if not seat.expected or usage.prompt_tokens is None:
            return
        self.growth += _SMOOTHING * (max(usage.prompt_tokens - seat.expected, 0) - self.growth)
        if usage.cached_tokens is not None and usage.cached_tokens < seat.expected - 2 * self.block:
            self.throttled(seats)
        else:
            self.share = min(self.share + _REGROW, 1)

    def ended(self, seat: Reservation) -> None:
        self.typical += _SMOOTHING * (seat.own - self.typical)

    def throttled(self, seats: Collection[Reservation]) -> None:
        used = (_prefixes(seats) + sum(seat.own + self.growth for seat in seats)) / self.capacity
        self.share = max(min(self.share, used) * _SHRINK, _LEAST_SHARE)

    def _room(self, seats: Collection[Reservation]) -> float:
        return self.capacity * self.share - _prefixes(seats)


def _prefixes(seats: Collection[Reservation]) -> int:
    return sum({seat.prefix: seat.shared for seat in seats}.values())


_TOO_SLOW = 3.0  # times the best pace that the server has shown
_PROMPT_TOKENS_PER_TOKEN = 20  # reading a prompt is about this much quicker than writing a reply
_TOKENS_PER_REQUEST = 20


@dataclass
class LatencyBudget:
    """For any other server: one more agent while replies stay quick, and fewer when they do not."""

    agents: float = 4
    # Seconds for a token, in each reply since `agents` last changed.
    _paces: list[float] = field(default_factory=list)
    _best: float = float("inf")
    _just_throttled: bool = False

    def admits(self, seats: Collection[Reservation]) -> bool:
        return len(seats) <= self.agents

    holds = admits

    def observe(
        self, seat: Reservation, seats: Collection[Reservation], usage: Usage, seconds: float
    ) -> None:
        cached = seat.expected if usage.cached_tokens is None else usage.cached_tokens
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
        elif len(seats) + 1 > self.agents:
            self.agents += 1

    def ended(self, seat: Reservation) -> None:
        pass

    def throttled(self, seats: Collection[Reservation]) -> None:
        if not self._just_throttled:  # requests that were sent together are refused together
            self.agents = max(min(self.agents, len(seats)) / 2, 1)
            self._paces, self._just_throttled = [], True
