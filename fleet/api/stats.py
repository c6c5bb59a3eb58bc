"""Gathers the figures for `fleet stats`."""

from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from typing import Any

from board.cards import Card, status
from fleet.api.open_board import OpenBoard
from fleet.git.command import GitError
from fleet.git.own_work import landed_work
from fleet.git.patch import Patch
from fleet.reports.advice import advice
from fleet.reports.early_waste import wasted_early
from fleet.reports.figures import Figures, totals
from fleet.reports.spans import Log
from fleet.reports.timeline import Timeline


async def stats(fleet: OpenBoard) -> dict[str, Any]:
    cards = await fleet.store.cards()
    log = Log(await fleet.store.events(text=False), cards)
    wasted, timeline, figures = wasted_early(log), Timeline.of_last_run(log), []
    for card in (each for each in cards.values() if each.progress.claims):
        history, reviewed = log.histories[card.id], await _lines_reviewed(fleet, card)
        figures.append(Figures(card, history, log.spans(card), wasted[card.id], reviewed))
    return {
        "total": totals(figures),
        "by_model": _grouped(figures, lambda each: each.model),
        "by_role": _grouped(figures, lambda each: each.card.spec.agent or "build"),
        "by_card": {f.card.id: {"status": status(f.card, cards), **totals([f])} for f in figures},
        "flaky": await fleet.store.flakes(),
        "timeline": _spans(timeline) if timeline else {},
        "critical_path": timeline and _critical_path(timeline),
    }


def _grouped(figures: Sequence[Figures], key: Callable[[Figures], str]) -> dict[str, Any]:
    groups = defaultdict(list)
    for each in figures:
        groups[key(each)].append(each)
    return {name: totals(group) for name, group in sorted(groups.items())}


def _spans(timeline: Timeline) -> dict[str, Any]:
    return {card: list(map(timeline.as_json, spans)) for card, spans in timeline.spans.items()}


def _critical_path(timeline: Timeline) -> dict[str, Any]:
    best = advice(timeline)
    return {
        "seconds": {part: round(seconds, 3) for part, seconds in timeline.parts.items()},
        "spans": [{"card": span.card, **timeline.as_json(span)} for span in timeline.critical_path],
        "advice": best
        and {"setting": best.setting, "seconds": round(best.seconds, 3), "text": best.text},
    }


async def _lines_reviewed(fleet: OpenBoard, card: Card) -> tuple[int, int] | None:
    if not (card.reviewed.first and card.landing.commit):
        return None
    repository = fleet.project.repository
    if not (landed := await landed_work(repository, card)):
        return None
    try:
        first = await Patch.of(repository, card.reviewed.first)
        final = await Patch.of(repository, landed)
    except GitError:  # `fleet gc` has deleted the reviewed commits
        return None
    written, kept = (
        Counter(line for f in patch.files for line in f.lines("+")) for patch in (first, final)
    )
    return written.total(), (written - kept).total()
