"""The model's speed and cache hit rate, from the token counts that the server reports."""

from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass, field

from board.usage import Usage

POINTS = 12
SECONDS_PER_POINT = 5
_BARS = "▁▂▃▄▅▆▇█"


@dataclass
class Throughput:
    began: float = 0
    total: Usage = field(default_factory=Usage)
    _replies: deque[tuple[float, Usage]] = field(default_factory=lambda: deque(maxlen=5000))

    def add(self, time: float, usage: Usage) -> None:
        self.total += usage
        self._replies.append((time, usage))

    def speed(self, now: float) -> tuple[float | None, str]:
        """Completion tokens per second over the last minute, and their sparkline."""
        if self.total.completion_tokens is None:
            return None, ""
        points = [0.0] * POINTS
        for time, usage in reversed(self._replies):
            if (age := int(max(now - time, 0) // SECONDS_PER_POINT)) >= POINTS:
                break
            points[-1 - age] += usage.completion_tokens or 0
        span = min(max(now - self.began, 1), POINTS * SECONDS_PER_POINT)
        return sum(points) / span, sparkline(points, max(points))

    def hits(self) -> tuple[float | None, str]:
        """The run's cache hit rate, and a sparkline of the latest replies' rates."""
        rates = (usage.hit_rate for _, usage in list(self._replies)[-POINTS:])
        return self.total.hit_rate, sparkline([rate for rate in rates if rate is not None], 1)


def sparkline(values: Sequence[float], top: float) -> str:
    return "".join(_BARS[round(min(value / (top or 1), 1) * (len(_BARS) - 1))] for value in values)
