"""Boards and cards, as the page is sent them."""

from typing import Any

from board.cards import Card
from board.usage import Spent
from fleet.formatting import one_line
from fleet.views import CardView
from fleet.views.actions import PRIMARY, ActionView, offered, question
from fleet.views.fields import FIELDS, FieldKind, settings
from fleet.views.stages import Lane
from fleet.web.boards import Board

Json = dict[str, Any]

_POINTS = 60


def board_state(board: Board) -> Json:
    live = board.live
    span, series = live.throughput.series(live.now, _POINTS)
    return {
        "path": str(board.fleet.project.checkout),
        "base": live.default_base,
        "columns": list(Lane),
        "fields": list(FIELDS.values()),
        "emptyForm": _form(None),
        "actions": {name: _action(row, row.question) for name, row in live.actions.items()},
        "toReview": live.to_review,
        "running": bool(live.run.pid),
        "problem": board.problem or live.run.problem,
        "hasFailingBase": board.has_failing_base,
        "spent": _spent(sum((view.card.spent for view in live.cards.values()), Spent())),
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
    if step and card.branch.early and view.reason:
        step = f"{view.reason}: {step}"
    return {
        "id": view.id,
        "version": card.version,
        "title": card.spec.title,
        "stage": view.stage,
        "status": view.status,
        "column": view.stage.lane,
        "tone": view.stage.tone,
        "note": one_line(step or view.reason or card.branch.summary, 300),
        "after": card.spec.after,
        "priority": card.spec.priority,
        "needsYou": view.needs_person,
        "awaitsReview": view.awaits_review,
        "verdict": view.verdict,
        "flags": len(card.branch.flags),
    }


def card_details(view: CardView, comments: int, *, is_running: bool) -> Json:
    """What a card's own view needs. `comments` counts the person's unsent comments."""
    return view.as_json() | {
        "form": _form(view.card),
        "settings": [{"field": field, "text": text} for field, text in settings(view.card)],
        "version": view.card.version,
        "stage": view.stage,
        "request": view.request,
        "actions": {
            name: _action(row, question(row, view, comments, is_shown=True))
            for name, row in offered(view).items()
        },
        "commentAction": view.comment_action,
        "awaitsReview": view.awaits_review,
        "wasReviewed": bool(view.card.reviewed.last),
        "whyIdle": view.why_idle(is_running=is_running),
        "spent": _spent(view.card.spent),
    }


def _action(row: ActionView[Any], asks: str) -> Json:
    return {
        "name": row.action,
        "key": row.key,
        "label": row.label,
        "help": row.help,
        "question": asks,
        "field": row.field,
        "hasEffects": row.has_effects,
        "primary": row.action in PRIMARY,
    }


def _form(card: Card | None) -> Json:
    """What each field holds when the form opens."""
    not_text = (FieldKind.FLAG, FieldKind.FILES)
    return {
        name: field.value_of(card) if field.kind in not_text else field.text_of(card)
        for name, field in FIELDS.items()
    }


def _spent(spent: Spent) -> Json:
    usage = spent.usage
    return {
        "tokens": usage.total,
        "computed": usage.computed,
        "hits": usage.hit_rate,
        "cost": spent.cost,
    }
