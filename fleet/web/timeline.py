"""The latest run's timeline and plots, as the page is sent them. Times count from its start."""

import asyncio
from collections.abc import Mapping, Sequence

from starlette.requests import Request

from board.events import RunFinished
from board.usage import Spent
from fleet.api.morning import last_run
from fleet.formatting import one_line
from fleet.reports.advice import advice
from fleet.reports.series import over_time, round_seconds
from fleet.reports.spans import Activity, Part, Span
from fleet.reports.timeline import Timeline
from fleet.views import CardView
from fleet.views.run_ending import ending
from fleet.web import endpoints
from fleet.web.boards import Board
from fleet.web.endpoints import Json
from fleet.web.shared import spending

_MOST_TICKS = 6
_WORDS = {
    Activity.QUEUED: "Ready, and waiting to start",
    Activity.SETUP: "Preparing its workspace",
    Activity.MODEL: "Waiting for the model's reply",
    Activity.TOOLS: "Running tools",
    Activity.FINISHING: "Preparing its checks",
    Activity.CHECK_SLOT: "Waiting behind other checks",
    Activity.OWN_CHECKS: "Running its checks",
    Activity.EVIDENCE: "Being graded",
    Activity.SHARED_CHECKS: "Checking the base or the merged tree",
    Activity.MERGING: "In the merge queue",
    Activity.BLOCKED: "Waiting for you",
    Activity.REVIEW: "Waiting for your review",
    Activity.IDLE: "No card on the path is at work",
}


async def _read(board: Board, _: Request) -> Json:
    run, views = await last_run(board.fleet), dict(board.live.cards)
    if not (run and run.timeline):
        return {"run": None}
    return {"run": await asyncio.to_thread(_run, run.timeline, run.spent, views)}


ROUTES = [endpoints.view("/timeline", _read)]


def _run(timeline: Timeline, spent: Spent, views: Mapping[str, CardView]) -> Json:
    following = [event for event in timeline.log.run_edges if event.id > timeline.run.id]
    finished = next((each for each in following[:1] if isinstance(each, RunFinished)), None)
    is_latest = following == ([finished] if finished else [])
    step, series = over_time(timeline)
    tick, best = round_seconds(timeline.seconds, _MOST_TICKS), advice(timeline)
    lanes = sorted(timeline.spans.keys() & views, key=lambda key: _first_work(timeline.spans[key]))
    return {
        "started": timeline.run.time,
        "seconds": timeline.seconds,
        "ending": None if is_latest else ending(finished),
        "spent": spending(spent),
        "ticks": [round(n * tick, 1) for n in range(int(timeline.seconds / tick) + 1)],
        "activities": {a.name: {"part": a.part, "words": words} for a, words in _WORDS.items()},
        "parts": timeline.parts,
        "advice": best and best.text,
        "path": [(*_span(timeline, each), each.card) for each in timeline.critical_path],
        "lanes": [_lane(timeline, views[key]) for key in lanes],
        "step": step,
        "series": series,
    }


def _lane(timeline: Timeline, view: CardView) -> Json:
    spans, parts = timeline.spans[view.id], dict.fromkeys(Part, 0.0)
    for span in spans:
        parts[span.activity.part] += span.seconds
    return {
        "card": view.id,
        "title": one_line(view.card.spec.title),
        "stage": view.stage,
        "mark": view.stage.mark,
        "tone": view.stage.tone,
        "spans": [_span(timeline, each) for each in spans],
        "took": sum(parts.values()),
        "parts": parts,
    }


def _span(timeline: Timeline, span: Span) -> tuple[float, float, str]:
    start = timeline.run.timestamp
    return round(span.start - start, 2), round(span.end - start, 2), span.activity.name


def _first_work(spans: Sequence[Span]) -> float:
    return next((s.start for s in spans if s.activity is not Activity.QUEUED), spans[0].start)
