"""The budget for a server whose cache's size is not known."""

from dataclasses import dataclass, field

from board.usage import Usage
from subagents.admission.budgets import Budget, Reservations
from subagents.admission.reservation import Reservation

_TOO_SLOW = 3.0  # times the fewest seconds per token that the server has shown
_PROMPT_TOKENS_PER_TOKEN = 20  # reading a prompt is about this much quicker than writing a reply
_TOKENS_PER_REQUEST = 20
# The grace period when every other agent has a request at the server, and when none has.
_BUSY_GRACE_SECONDS, _IDLE_GRACE_SECONDS = 10.0, 1.0


@dataclass
class LatencyBudget(Budget):
    """Admits one more agent while replies stay quick, and fewer agents when they slow down."""

    agents: float = 4
    # Seconds per token, for each reply since `agents` was last reviewed.
    _paces: list[float] = field(default_factory=list)
    _best: float = float("inf")
    # How many answers are still due to requests that were sent before the last halving.
    _stale_answers: int = 0

    def admits(self, reservations: Reservations) -> bool:
        return len(reservations) <= self.agents

    def keeps(self, reservation: Reservation, others: Reservations) -> bool:
        ahead = (each.is_in_flight or each.own_tokens > reservation.own_tokens for each in others)
        return sum(ahead) + 1 <= self.agents

    def grace_seconds(self, admitted: Reservations) -> float:
        busy = sum(each.idle_since is None for each in admitted) / max(len(admitted), 1)
        return max(_BUSY_GRACE_SECONDS * busy, _IDLE_GRACE_SECONDS)

    def observe(
        self, reservation: Reservation, admitted: Reservations, usage: Usage, seconds: float
    ) -> None:
        cached = reservation.expected_cached if usage.cached_tokens is None else usage.cached_tokens
        read = max((usage.prompt_tokens or 0) - cached, 0)
        work = (usage.completion_tokens or 0) + read / _PROMPT_TOKENS_PER_TOKEN
        self._paces.append(seconds / (work + _TOKENS_PER_REQUEST))
        self._stale_answers = max(self._stale_answers - 1, 0)
        if len(self._paces) >= self.agents:
            self._review(len(admitted))

    def throttled(self, admitted: Reservations) -> None:
        if self._stale_answers:  # requests that were sent together are refused together
            self._stale_answers -= 1
            return
        self.agents = max(min(self.agents, len(admitted)) / 2, 1)
        self._paces = []
        self._stale_answers = max(sum(each.is_in_flight for each in admitted) - 1, 0)

    def _review(self, admitted: int) -> None:
        paces, self._paces = sorted(self._paces), []
        # A lone agent waits for no other, so its pace is the best that the server has now.
        self._best = paces[0] if self.agents < 2 else min(self._best, paces[len(paces) // 4])
        if paces[len(paces) // 2] > _TOO_SLOW * self._best:
            self.agents = max(self.agents * 0.75, 1)
        elif admitted + 1 > self.agents:
            self.agents += 1
