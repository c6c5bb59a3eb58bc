"""Boards and cards, as the page is sent them."""

from typing import Any

from board.actions import Action
from board.usage import Spent
from fleet.api.review_queue import awaits_review
from fleet.api.status import Status
from fleet.formatting import one_line
from fleet.views import COLUMNS, CardView
from fleet.web.boards import Board

Json = dict[str, Any]

_COLUMN_OF = {stage: name for name, stages in COLUMNS.items() for stage in stages}
_POINTS = 60


def board_state(board: Board) -> Json:
    live = board.live
    status = Status(None, None, live.cards)
    span, series = live.throughput.series(live.now, _POINTS)
    return {
        "path": str(board.fleet.project.checkout),
        "base": live.default_base,
        "columns": list(COLUMNS),
        "running": bool(live.run.pid),
        "problem": board.problem or live.run.problem,
        "toDeliver": len(status.to_deliver),
        "spent": _spent(status.spent),
        "lastRun": _spent(Spent(live.throughput.total)),
        "plot": {
            "seconds": span,
            "speed": [round((each.completion_tokens or 0) / span, 1) for each in series],
            "hits": [each.hit_rate and round(each.hit_rate * 100) for each in series],
        },
        "notices": [{"time": each.time, "text": each.text} for each in board.notices],
        "plan": board.planner.state,
    }


def card_row(view: CardView, step: str | None) -> Json:
    """What lists of cards need."""
    card = view.card
    return {
        "id": view.id,
        "serial": card.serial,
        "version": card.version,
        "title": card.spec.title,
        "stage": view.stage,
        "status": view.status,
        "column": _COLUMN_OF[view.stage],
        "note": one_line(step or view.reason or card.branch.summary, 300),
        "after": card.spec.after,
        "priority": card.spec.priority,
        "needsYou": view.needs_person,
        "awaitsReview": awaits_review(view),
        "flags": len(card.branch.flags),
    }


def card_details(view: CardView, *, is_running: bool) -> Json:
    return view.as_json() | {
        "ownBase": view.card.spec.base,
        "version": view.card.version,
        "stage": view.stage,
        "request": view.request,
        "actions": {each.value: view.label_of(each) for each in Action if each in view.actions},
        "commentAction": view.comment_action,
        "awaitsReview": awaits_review(view),
        "wasReviewed": bool(view.card.reviewed.last),
        "whyIdle": view.why_idle(is_running=is_running),
        "spent": _spent(view.card.spent),
    }


def _spent(spent: Spent) -> Json:
    usage = spent.usage
    return {
        "tokens": usage.total,
        "computed": usage.computed,
        "hits": usage.hit_rate,
        "cost": spent.cost,
    }
