"""One run's timeline: each card's spans, and the critical path through them. No I/O."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Self

from board.events import Event, RunFinished, RunStarted
from fleet.reports.spans import Activity, Handover, Log, Part, Phase, Span

_NO_WORK = (Phase.QUEUE, Phase.PERSON)


@dataclass(frozen=True)
class Timeline:
    log: Log
    run: RunStarted
    # By card.
    spans: Mapping[str, Sequence[Span]]
    # The spans that the run's end had to wait for, in order. They cover the run without a gap.
    critical_path: Sequence[Span]

    @classmethod
    def of_last_run(cls, log: Log) -> Self | None:
        """That of the latest run in which a card was worked on."""
        spans = {card.id: log.spans(card) for card in log.cards.values()}
        work = [span for each in spans.values() for span in each if span.phase not in _NO_WORK]
        for run, ended_by in _runs_from_the_last(log):
            start, until = run.timestamp, ended_by.timestamp if ended_by else float("inf")
            if ours := _within(work, start, until):
                first, last = min(span.start for span in ours), _last(log, ours)
                end = until if isinstance(ended_by, RunFinished) else last.end
                spans = {c: found for c in spans if (found := _within(spans[c], start, end))}
                path = _within([*_walk_back(log, spans, last)][::-1], first, end)
                return cls(log, run, spans, list(_without_gaps(log, path, start, end)))
        return None

    @property
    def seconds(self) -> float:
        return self.critical_path[-1].end - self.run.timestamp

    @property
    def parts(self) -> dict[Part, float]:
        """The seconds of the critical path. They add up to those of the run."""
        return {
            part: sum(span.seconds for span in self.critical_path if span.activity.part is part)
            for part in Part
        }

    def as_json(self, span: Span) -> dict[str, Any]:
        """With its times in seconds from the run's start."""
        return {
            "phase": span.phase,
            "part": span.activity.part,
            "activity": span.activity.name.lower(),
            "start": round(span.start - self.run.timestamp, 3),
            "end": round(span.end - self.run.timestamp, 3),
        }


def _runs_from_the_last(log: Log) -> Iterator[tuple[RunStarted, Event | None]]:
    """Each run with its last event, or if it crashed with the start of the next run."""
    following = None
    for event in reversed(log.run_edges):
        if isinstance(event, RunStarted):
            yield event, following
        following = event


def _within(spans: Sequence[Span], start: float, end: float) -> list[Span]:
    return [span.within(start, end) for span in spans if span.start < end and span.end > start]


def _last(log: Log, spans: Sequence[Span]) -> Span:
    """A batch lands in one instant, and its last card is the one that it waited for."""
    return max(spans, key=lambda span: (span.end, log.histories[str(span.card)][-1].id))


def _walk_back(log: Log, spans: Mapping[str, Sequence[Span]], last: Span) -> Iterator[Span]:
    """From the last span to the first, changing to a parent wherever the card waited for one."""
    card, now = last.card, last.end
    while card and card in spans:
        earlier = (each for each in log.handovers(log.cards[card]) if each.time < now)
        handover = max(earlier, key=lambda each: each.time, default=Handover(0, ""))
        yield from reversed(_within(spans[card], handover.time, now))
        card, now = handover.parent, handover.time


def _without_gaps(log: Log, path: Sequence[Span], start: float, end: float) -> Iterator[Span]:
    for span in path:
        yield from log.explained(Span(Activity.IDLE, start, span.start))
        yield span
        start = span.end
    yield from log.explained(Span(Activity.IDLE, start, end))
