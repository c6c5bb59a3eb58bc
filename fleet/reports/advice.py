"""Names the setting that would have shortened a run's critical path most. No I/O."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import groupby, takewhile

from board import globs
from board.early_starts import SLOW_SECONDS
from board.events import CheckFinished
from fleet.formatting import duration
from fleet.reports.spans import Activity, Phase, Span
from fleet.reports.timeline import Timeline

# A smaller gain is not worth a change.
_LEAST_SHARE = 0.1
_LEAST_SECONDS = 2.0

_ADVICE = {
    "jobs": "Raise `jobs`. Ready cards waited for an agent",
    "touches": "Narrow the cards' `touches`. Ready cards waited for others with the same files",
    "start_early": "Set `start_early = true`. Children waited for their parents' checks",
    "checks.parallel": "Raise `checks.parallel`, if cores are free. Checks waited in line",
    "checks.merge": "Move slow suites from `verify` to `checks.merge`. They ran before merging too",
    "checks.evidence": "`checks.evidence = false` saves the runs for grades, and loses their proof",
    "review": 'With `review = "after"`, cards go on while they wait for your review',
    "setup": "Make `setup` quicker, or reuse its files with `workspace.share`",
    "models": "Give `models` a faster server, or more than one",
    "verify": "Make the suites in `verify` and `checks.merge` quicker",
}
_SETTINGS = {
    Activity.CHECK_SLOT: "checks.parallel",
    Activity.EVIDENCE: "checks.evidence",
    Activity.REVIEW: "review",
    Activity.SETUP: "setup",
    Activity.FINISHING: "setup",
    Activity.MODEL: "models",
    Activity.SHARED_CHECKS: "verify",
}
# The time that these govern is the work itself. They are named only if no other would gain.
_LAST_RESORTS = ("models", "verify")
# Beside quick checks no card starts early, and there is no slow suite to move or to speed up.
_FOR_SLOW_CHECKS = ("start_early", "checks.merge", "verify")
_WITH_AN_AGENT = (Phase.SETUP, Phase.MODEL, Phase.TOOLS, Phase.CHECKS)


@dataclass(frozen=True, slots=True)
class Advice:
    setting: str
    # The most that it can gain. Another path may become the critical one before that.
    seconds: float

    @property
    def text(self) -> str:
        return f"{_ADVICE[self.setting]} (up to {duration(self.seconds)})."


def advice(timeline: Timeline) -> Advice | None:
    gains = defaultdict[str | None, float](float)
    for setting, seconds in _gains(timeline):
        gains[setting] += seconds
    checks = (each for each in timeline.log.events if isinstance(each, CheckFinished))
    if not any(each.seconds > SLOW_SECONDS for each in checks):
        for setting in _FOR_SLOW_CHECKS:
            gains.pop(setting, None)
    least = max(_LEAST_SECONDS, _LEAST_SHARE * timeline.seconds)
    worthwhile = (Advice(name, gain) for name, gain in gains.items() if name and gain >= least)
    return max(worthwhile, key=lambda a: (a.setting not in _LAST_RESORTS, a.seconds), default=None)


def _gains(timeline: Timeline) -> Iterator[tuple[str | None, float]]:
    if not timeline.run.start_early:
        yield "start_early", sum(span.seconds for span in _after_parents_finished(timeline))
    for span in timeline.critical_path:
        if span.activity is Activity.OWN_CHECKS:
            # Dropping them gains nothing while the merged tree is being checked anyway.
            for piece, is_beside in timeline.log.shared_checks.split(span):
                yield "verify" if is_beside else "checks.merge", piece.seconds
        elif span.activity is Activity.QUEUED:
            yield _what_held_back(span, timeline), span.seconds
        else:
            yield _SETTINGS.get(span.activity), span.seconds


def _after_parents_finished(timeline: Timeline) -> Iterator[Span]:
    """The spans of the path from each parent's last turn to its child's start."""
    of_cards = (span for span in timeline.critical_path if span.card)
    links = [list(spans) for _, spans in groupby(of_cards, key=lambda span: span.card)]
    for spans in links[:-1]:
        yield from takewhile(lambda s: s.phase in (Phase.CHECKS, Phase.MERGE), reversed(spans))


def _what_held_back(queued: Span, timeline: Timeline) -> str | None:
    if queued.seconds < _LEAST_SECONDS / 10:
        return None  # every start takes a moment
    middle, cards = (queued.start + queued.end) / 2, timeline.log.cards
    agents = sum(
        cards[card].spec.best_of
        for card, spans in timeline.spans.items()
        if any(s.phase in _WITH_AN_AGENT and s.start <= middle < s.end for s in spans)
    )
    if agents >= timeline.run.jobs:
        return "jobs"
    spec = cards[str(queued.card)].spec
    if any(spans[-1].end > middle for each in spec.after if (spans := timeline.spans.get(each))):
        return "checks.parallel"  # no card starts early while checks wait for a slot
    others = (card for card, spans in timeline.spans.items() if card != queued.card and spans)
    if any(globs.overlap(spec.touches, cards[each].spec.touches) for each in others):
        return "touches"
    return "models" if timeline.run.auto else None
