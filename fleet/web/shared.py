"""What all screens share: each board, and a row for each of its cards."""

from dataclasses import replace

from board.cards import Need
from board.groups import group_of
from board.usage import Spent
from fleet.formatting import one_line
from fleet.views import CardView
from fleet.views.run_ending import ending
from fleet.views.stages import Lane
from fleet.web.actions import open_on_board
from fleet.web.advice import reason_of, with_buttons
from fleet.web.boards import Board
from fleet.web.endpoints import Json
from fleet.web.markdown import plain

_NOTE_CHARS = 160


def board_state(board: Board) -> Json:
    live, run, plan = board.live, board.live.run, board.planner.state
    end = ending(run.finished, is_going=bool(run.pid), death=run.problem or "")
    return {
        "label": board.label,
        "path": str(board.fleet.project.checkout),
        "base": live.default_base,
        "columns": list(Lane),
        "revision": board.revision,
        "actions": open_on_board(board),
        "toReview": live.to_review,
        "waiting": sum(view.needs_person for view in live.cards.values()) + ("question" in plan),
        "running": bool(run.pid),
        "started": run.started and run.started.time,
        "ending": replace(end, detail=with_buttons(end.detail))
        if run.started or run.finished
        else None,
        "trouble": [with_buttons(each.text) for each in board.trouble],
        "problem": board.problem,
        "plan": plan,
    }


def card_row(view: CardView, step: str | None) -> Json:
    """What lists of cards need."""
    card = view.card
    # Only the model's server knows whether it is thinking, or is down.
    step = "waiting for the model" if step == "thinking" else step
    if step and card.branch.early and view.reason:
        step = f"{view.reason}: {step}"
    reason = plain(view.reason) if card.need is Need.ANSWER else reason_of(view, view.reason)
    return {
        "id": view.id,
        "title": card.spec.title,
        "stage": view.stage,
        "status": view.status,
        "column": view.stage.lane,
        "tone": view.stage.tone,
        "note": one_line(step or reason or plain(card.branch.summary), _NOTE_CHARS),
        "group": group_of(card),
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
