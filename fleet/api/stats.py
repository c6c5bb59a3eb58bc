"""Gathers the figures for `fleet stats`."""

from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from typing import Any

from board.cards import Card, Work, status
from fleet.api.open_board import OpenBoard
from fleet.git.batches import lines_added, same_diffs
from fleet.git.command import GitError
from fleet.git.own_work import landed_works
from fleet.git.patch import Patch
from fleet.git.repository import Repository
from fleet.reports.advice import advice
from fleet.reports.early_waste import wasted_early
from fleet.reports.figures import Figures, totals
from fleet.reports.spans import Log
from fleet.reports.timeline import Timeline


async def stats(fleet: OpenBoard) -> dict[str, Any]:
    cards = await fleet.store.cards()
    log = Log(await fleet.store.events(text=False), cards)
    wasted, timeline, figures = wasted_early(log), Timeline.of_last_run(log), []
    begun = [card for card in cards.values() if card.progress.claims]
    reviewed = await _lines_reviewed(fleet.project.repository, begun)
    for card in begun:
        history, lines = log.histories[card.id], reviewed.get(card.id)
        figures.append(Figures(card, history, log.spans(card), wasted[card.id], lines))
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


async def _lines_reviewed(
    repository: Repository, cards: Sequence[Card]
) -> dict[str, tuple[int, int] | None]:
    """By id, the lines that a person first reviewed, and how many of those did not land."""
    cards = [card for card in cards if card.reviewed.first and card.landing.commit]
    landed = await landed_works(repository, cards)
    pairs = {
        card.id: (card.reviewed.first, work)
        for card in cards
        if card.reviewed.first and (work := landed[card.id])
    }
    # Most cards land as they were reviewed, so their lines need only be counted.
    same = await same_diffs(repository, pairs.values())
    added = await lines_added(repository, [first for first, _ in same])
    return {
        key: (added[pair[0]], 0) if pair in same else await _lines_changed(repository, *pair)
        for key, pair in pairs.items()
    }


async def _lines_changed(
    repository: Repository, reviewed: Work, landed: Work
) -> tuple[int, int] | None:
    try:
        first, final = await Patch.of(repository, reviewed), await Patch.of(repository, landed)
    except GitError:  # `fleet gc` has deleted the reviewed commits
        return None
    written, kept = (
        Counter(line for f in patch.files for line in f.lines("+")) for patch in (first, final)
    )
    return written.total(), (written - kept).total()
