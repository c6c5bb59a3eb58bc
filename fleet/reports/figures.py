"""The statistics of one card, and their totals for a group of cards."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import asdict, dataclass
from functools import reduce
from typing import Any

from board.cards import Card, State
from board.events import (
    CardFailed,
    CardReturned,
    ConversationStarted,
    Event,
    Feedback,
    ModelReplied,
    ToolResult,
)
from board.usage import CacheUse, Usage, add_known
from fleet.reports.early_waste import started_early
from fleet.reports.spans import Phase, Span


def own_turns(card: Card, history: Iterable[Event]) -> list[ModelReplied]:
    """The replies of the card's own agent, without those of subtasks and losing forks."""
    replies = (event for event in history if isinstance(event, ModelReplied))
    return [e for e in replies if not e.aside and e.fork in (None, card.progress.winner or 1)]


def has_transcript(history: Iterable[Event]) -> bool:
    """False once `fleet gc` has deleted the transcript."""
    return any(isinstance(event, ConversationStarted) for event in history)


@dataclass(frozen=True, slots=True)
class Figures:
    card: Card
    history: Sequence[Event]
    spans: Sequence[Span]
    wasted_early: Usage
    # How many lines the card had added at its first review, and how many of those did not land.
    lines_reviewed: tuple[int, int] | None

    @property
    def own_turns(self) -> list[ModelReplied]:
        return own_turns(self.card, self.history)

    @property
    def model(self) -> str:
        """The model that the card started with."""
        return next((turn.model for turn in self.own_turns), self.card.spec.model or "unknown")

    @property
    def first_pass(self) -> bool | None:
        """Whether the card landed without rework. None if it is unfinished, or that is unknown."""
        if self.card.state is State.FAILED:
            return False
        if self.card.state is not State.DONE or not has_transcript(self.history):
            return None
        return not any(map(self._is_rework, self.history))

    def _is_rework(self, event: Event) -> bool:
        if isinstance(event, Feedback) and event.fork in (None, self.card.progress.winner):
            return event.setback
        return isinstance(event, CardFailed | CardReturned)


def totals(group: Sequence[Figures]) -> dict[str, Any]:
    """The group's totals, with None for what is unknown. Users' scripts rely on these fields."""
    cards = [each.card for each in group]
    judged = [each.first_pass for each in group if each.first_pass is not None]
    reviewed = [each.lines_reviewed for each in group if each.lines_reviewed]
    usage, cache = (
        sum((c.spent.usage for c in cards), Usage()),
        sum((c.spent.cache for c in cards), CacheUse()),
    )
    spans = [span for each in group for span in each.spans]
    seconds = {phase: sum((s.seconds for s in spans if s.phase is phase), 0.0) for phase in Phase}
    return {
        "cards": len(cards),
        "landed": sum(card.state is State.DONE for card in cards),
        "failed": sum(card.state is State.FAILED for card in cards),
        "first_pass_rate": _share(sum(judged), len(judged)),
        "changed_in_review": _share(sum(n for _, n in reviewed), sum(n for n, _ in reviewed)),
        "turns": sum(len(each.own_turns) for each in group),
        "usage": asdict(usage),
        "early_starts": sum(map(started_early, (e for each in group for e in each.history))),
        "wasted_early": asdict(sum((each.wasted_early for each in group), Usage(0, 0, 0))),
        "cost": reduce(add_known, (card.spent.cost for card in cards), None),
        "cache_hit_rate": usage.hit_rate,
        "cache": asdict(cache) if cache.total else None,
        "seconds": {phase.value: round(total, 3) for phase, total in seconds.items()},
        "tools": _tools(event for each in group for event in each.history),
    }


def _tools(events: Iterable[Event]) -> dict[str, dict[str, Any]]:
    calls, failures = Counter[str](), Counter[str]()
    for event in events:
        # `finish` and `ask` get a result only when there is feedback, so they are not counted.
        if isinstance(event, ToolResult) and event.tool not in ("finish", "ask"):
            calls[event.tool] += 1
            failures[event.tool] += event.error
    return {
        tool: {"calls": number, "failures": failures[tool], "failure_rate": failures[tool] / number}
        for tool, number in calls.most_common()
    }


def _share(part: int, whole: int) -> float | None:
    return part / whole if whole else None
