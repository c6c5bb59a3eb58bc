"""What all screens share: each board, and a row for each of its cards."""

from board.groups import group_of
from board.usage import Spent
from fleet.formatting import one_line
from fleet.views import CardView
from fleet.views.stages import Lane
from fleet.web.actions import described
from fleet.web.boards import Board
from fleet.web.endpoints import Json

_POINTS = 60


def board_state(board: Board) -> Json:
    live = board.live
    span, series = live.throughput.series(live.now, _POINTS)
    return {
        "label": board.label,
        "path": str(board.fleet.project.checkout),
        "base": live.default_base,
        "columns": list(Lane),
        "revision": board.revision,
        "actions": {name: described(row, row.question) for name, row in live.actions.items()},
        "toReview": live.to_review,
        "waiting": sum(view.needs_person for view in live.cards.values()),
        "running": bool(live.run.pid),
        "problem": board.problem or live.run.problem,
        "hasFailingBase": board.has_failing_base,
        "spent": spending(sum((view.card.spent for view in live.cards.values()), Spent())),
        "lastRun": spending(Spent(live.throughput.total)),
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
        "title": card.spec.title,
        "stage": view.stage,
        "status": view.status,
        "column": view.stage.lane,
        "tone": view.stage.tone,
        "note": one_line(step or view.reason or card.branch.summary, 300),
        "group": group_of(card),
        "after": card.spec.after,
        "priority": card.spec.priority,
        "needsYou": view.needs_person,
        "awaitsReview": view.awaits_review,
        "verdict": view.verdict,
        "flags": len(card.branch.flags),
    }


def spending(spent: Spent) -> Json:
    usage = spent.usage
    return {
        "tokens": usage.total,
        "computed": usage.computed,
        "hits": usage.hit_rate,
        "cost": spent.cost,
    }
