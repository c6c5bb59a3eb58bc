"""What the page can ask for. Each action is one call of the API."""

from collections.abc import Awaitable, Callable
from dataclasses import replace
from typing import Any

import msgspec

from board.cards import Spec
from fleet.api import background, review
from fleet.views import CardView
from fleet.web.boards import Board


class Order(msgspec.Struct, forbid_unknown_fields=True):
    """The body of a request. Each action uses the fields that it needs."""

    text: str = ""
    # The `Card.version` that the person was looking at.
    version: str = ""
    # The fields of `Spec` that the person has set or changed.
    spec: dict[str, Any] = {}
    id: str | None = None
    draft: bool = False
    allow_failing_base: bool = False
    comments: list[review.Comment] = []


async def on_board(board: Board, action: str, order: Order) -> str:
    """Returns what to tell the person."""
    fleet = board.fleet
    match action:
        case "add":
            spec = replace(Spec(""), **_changes(order))
            return (await fleet.add(spec, order.id or None, draft=order.draft)).id
        case "plan":
            board.planner.start(order.text)
        case "answer-planner":
            board.planner.answer(order.text)
        case "run":
            flags = ["--allow-failing-base"] if order.allow_failing_base else []
            await background.start_run(fleet, module=[*background.RUN, *flags])
        case "stop":
            await fleet.stop()
        case _:
            return await _deliver(board, action)
    return ""


async def _deliver(board: Board, action: str, *ids: str) -> str:
    fleet = board.fleet
    if action in ("pr-each", "sync"):
        synced = await (fleet.pr_each() if action == "pr-each" else fleet.sync())
        left = (f"{name}: {why}" for name, why in (synced.waiting | synced.failed).items())
        return "\n".join([*synced.lines, *left]) or "Nothing has changed."
    if action == "pr":
        done = await fleet.pr()
    else:
        done = await fleet.deliver(ids)
    left = (f"{name} stayed: {why}" for name, why in done.stayed.items())
    return "\n".join([done.headline, *left, *done.notes])


async def on_card(board: Board, view: CardView, action: str, order: Order) -> str:
    fleet, card = board.fleet, view.card
    if action in _MOVES_BRANCHES:
        return await _move_branches(board, view, action, order)
    match action:
        case "ask":
            return await fleet.ask(card.id, order.text)
        case "edit":
            changes = _changes(order)
            return (await fleet.edit(card.id, new_id=order.id, draft=order.draft, **changes)).id
        case "answer":
            await fleet.answer(card.id, order.text, seen=card)
        case "say":
            await review.send_comments(fleet, view, order.text)
        case "comment":
            await review.save_comments(fleet, card, order.comments)
        case _:
            plain: Callable[[str], Awaitable[object]] = getattr(fleet, action)
            await plain(card.id)
    return ""


async def _move_branches(board: Board, view: CardView, action: str, order: Order) -> str:
    fleet, card = board.fleet, view.card
    match action:
        case "approve":
            await fleet.approve([card.id], seen=card)
        case "reject" if view.comment_action == action:
            await review.send_comments(fleet, view, order.text)
            await fleet.rebuild_without(card)
        case "reject":
            await fleet.reject(card.id, order.text, seen=card)
        case "undo" if card.landing.delivered:
            return f"Added {(await fleet.undo(card.id, seen=card)).id}. Run it, then deliver it."
        case "undo":
            await fleet.undo(card.id, seen=card)
        case "remove":
            await fleet.remove(card.id)
        case "deliver":
            return await _deliver(board, action, card.id)
    return ""


def _changes(order: Order) -> dict[str, Any]:
    checked = msgspec.convert({"title": "", **order.spec}, Spec)
    return {name: getattr(checked, name) for name in order.spec.keys() & Spec.__dataclass_fields__}


_MOVES_BRANCHES = ("approve", "reject", "undo", "remove", "deliver")
ON_BOARD = ("add", "plan", "answer-planner", "run", "stop", "deliver", "pr", "pr-each", "sync")
ON_CARD = (
    *_MOVES_BRANCHES,
    "ask",
    "edit",
    "answer",
    "say",
    "comment",
    "pause",
    "resume",
    "retry",
    "cancel",
)
# A decision, which must not apply to a later request or to later work.
NEED_VERSION = ("approve", "reject", "undo", "answer", "deliver")
