"""A run's figures over time, in equal steps, with round values for the axes. No I/O."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from operator import truediv

from board.events import ModelReplied
from board.usage import Usage
from fleet.reports.spans import Phase
from fleet.reports.timeline import Timeline

_MOST_STEPS = 72
_ROUND_SECONDS = (0.1, 0.2, 0.5, 1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 900, 1800, 3600, 7200)
_AT_WORK = (Phase.SETUP, Phase.MODEL, Phase.TOOLS, Phase.CHECKS)


@dataclass(frozen=True, slots=True)
class Series:
    title: str
    unit: str
    # One for each step. None where the server reported no count.
    values: Sequence[float | None]
    # The same figure for the whole run.
    overall: float | None
    # The end of the axis.
    top: float


def round_seconds(seconds: float, at_most: int) -> float:
    """The shortest round time of which `at_most` cover these seconds."""
    least = seconds / at_most
    return next((each for each in _ROUND_SECONDS if each >= least), math.ceil(least / 3600) * 3600)


def round_top(value: float) -> float:
    """A round number that is no less than the value, and has a whole number as its half."""
    unit = 10 ** math.floor(math.log10(max(value, 1)))
    return float(next(unit * n for n in (1, 2, 4, 6, 8, 10) if unit * n >= max(value, 2)))


def over_time(timeline: Timeline) -> tuple[float, list[Series]]:
    """The seconds in a step, and each series that has a value. The last step takes the rest."""
    start, seconds = timeline.run.timestamp, timeline.seconds
    step = round_seconds(seconds, _MOST_STEPS)
    edges = [start + n * step for n in range(max(round(seconds / step), 1))] + [start + seconds]

    def step_at(time: float) -> int:
        return min(int((time - start) / step), len(edges) - 2)

    used, busy = [Usage()] * (len(edges) - 1), [0.0] * (len(edges) - 1)
    for event in timeline.log.events:
        if isinstance(event, ModelReplied) and start <= event.timestamp <= edges[-1]:
            used[step_at(event.timestamp)] += event.usage
    for span in (s for spans in timeline.spans.values() for s in spans if s.phase in _AT_WORK):
        for n in range(step_at(span.start), step_at(span.end) + 1):
            busy[n] += span.within(edges[n], edges[n + 1]).seconds
    # The whole run goes last, as one more step.
    lengths = [*(end - begin for begin, end in pairwise(edges)), seconds]
    used, busy = [*used, sum(used, Usage())], [*busy, sum(busy)]
    written = [each.completion_tokens or 0 for each in used]
    found = [_series("Cards at work", "", list(map(truediv, busy, lengths)))]
    if used[-1].completion_tokens is not None:
        found += [_series("Completion tokens a second", "", list(map(truediv, written, lengths)))]
    if used[-1].hit_rate is not None:
        hits = [each.hit_rate and each.hit_rate * 100 for each in used]
        found += [_series("Prompt tokens from the cache", "%", hits, top=100)]
    return step, found


def _series(title: str, unit: str, figures: Sequence[float | None], top: float = 0) -> Series:
    *values, overall = (each and round(each, 1) for each in figures)
    return Series(title, unit, values, overall, top or round_top(max(v or 0 for v in values)))
