"""Gathers the figures for `fleet stats`."""

from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from dataclasses import asdict
from typing import Any

from board.cards import Card, status
from board.events import CardLanded, RunStarted
from fleet.api.open_board import OpenBoard
from fleet.git.command import GitError
from fleet.git.own_work import landed_work
from fleet.git.patch import Patch
from fleet.reports.figures import Figures, has_transcript, totals
from fleet.reports.phases import phase_spans


async def stats(fleet: OpenBoard) -> dict[str, Any]:
    cards, histories, runs = await fleet.store.cards(), defaultdict(list), []
    for event in await fleet.store.events(text=False):
        if isinstance(event, RunStarted):
            runs.append(event.timestamp)
        elif (card := cards.get(event.card or "")) and event.id >= card.serial:
            histories[card.id].append(event)
    landed = {
        e.card: e.timestamp
        for each in histories.values()
        for e in each
        if isinstance(e, CardLanded)
    }
    figures = []
    for card in (each for each in cards.values() if each.progress.claims):
        unblocked = max((landed.get(parent, 0) for parent in card.spec.after), default=0)
        timed = histories[card.id] if has_transcript(histories[card.id]) else []
        phases = list(phase_spans(timed, runs, unblocked, card.progress.winner or 1))
        figures.append(
            Figures(card, histories[card.id], phases, await _lines_reviewed(fleet, card))
        )
    return {
        "total": totals(figures),
        "by_model": _grouped(figures, lambda each: each.model),
        "by_role": _grouped(figures, lambda each: each.card.spec.agent or "build"),
        "by_card": {f.card.id: {"status": status(f.card, cards), **totals([f])} for f in figures},
        "flaky": await fleet.store.flakes(),
        "timeline": _timeline(figures, runs),
    }


def _grouped(figures: Sequence[Figures], key: Callable[[Figures], str]) -> dict[str, Any]:
    groups = defaultdict(list)
    for each in figures:
        groups[key(each)].append(each)
    return {name: totals(group) for name, group in sorted(groups.items())}


def _timeline(figures: Sequence[Figures], runs: Sequence[float]) -> dict[str, Any]:
    """Each card's phases in the latest run that did any work, in seconds from the run's start."""
    last = max(
        (s.start for each in figures for s in each.phase_spans if s.phase != "person"), default=0
    )
    began = max((run for run in runs if run <= last), default=0)
    timeline = {
        each.card.id: [
            asdict(s) | {"start": round(s.start - began, 3), "end": round(s.end - began, 3)}
            for s in each.phase_spans
            if began <= s.start <= last
        ]
        for each in figures
    }
    return {card_id: spans for card_id, spans in timeline.items() if spans}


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
