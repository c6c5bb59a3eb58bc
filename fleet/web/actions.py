"""The actions on a card and on a board, which every screen offers."""

from collections.abc import Iterable
from typing import Any, TypeVar

import msgspec
from starlette.exceptions import HTTPException
from starlette.requests import Request

from board.actions import Action
from board.cards import State
from board.errors import Refused
from fleet.api import performing
from fleet.formatting import count
from fleet.views import CardView
from fleet.views.actions import DECISIONS, PRIMARY, ActionView, BoardAction, offered, question
from fleet.views.stages import Stage
from fleet.web.boards import Board
from fleet.web.endpoints import Json, action, view
from fleet.web.results import Result
from fleet.web.versions import as_seen

_Action = TypeVar("_Action", Action, BoardAction)
_DONE = {
    Action.APPROVE: "Approved {id}: {title}",
    Action.REJECT: "Sent {id} back.",
    Action.ANSWER: "Answered {id}.",
    Action.SAY: "Left your message for {id}.",
    Action.REMOVE: "Removed {id}.",
    Action.UNDO: "Undid {id}. A retry brings it back.",
}


class Order(msgspec.Struct, forbid_unknown_fields=True):
    text: str = ""
    # The `version_of` what the person was looking at.
    version: str = ""


def described(row: ActionView[Any], asks: str) -> Json:
    """An action, for `cardButton` or `boardButton` in `act.js`."""
    return {
        "name": row.action,
        "key": row.key,
        "label": row.label,
        "help": row.help,
        "question": asks,
        "field": row.field,
        "hasEffects": row.has_effects or row.action is Action.REMOVE,
        "primary": row.action in PRIMARY,
    }


def open_to(card: CardView, comments: int = 0, *, is_shown: bool) -> Json:
    """The card's actions by name. `is_shown` says that its work is on the screen."""
    return {
        name: described(row, question(row, card, comments, is_shown=is_shown))
        for name, row in offered(card).items()
    }


async def _on_card(board: Board, request: Request, order: Order) -> Result:
    name, card_id = named(request, Action), request.path_params["card"]
    is_bound = name in (*DECISIONS, Action.REMOVE)
    card = await (as_seen(board, card_id, order.version) if is_bound else board.fleet.card(card_id))
    result = await performing.on_card(board.fleet, card, name, order.text)
    lines = [_what_was_done(card, name), str(result)]
    moved = [] if name is Action.ASK else [card.id]
    return Result("\n".join(filter(None, lines)), moved, result.title)


def _what_was_done(view: CardView, name: Action) -> str:
    card, text = view.card, _DONE.get(name, "")
    if card.need and name in (Action.APPROVE, Action.REJECT):
        text = f"{'Allowed' if name is Action.APPROVE else 'Refused'} the request of {{id}}."
    elif card.state is State.DRAFT and name is Action.REJECT:
        text = "Discarded {id}. A retry brings it back."
    elif card.landing.delivered and name is Action.UNDO:
        text = ""
    return text.format(id=card.id, title=card.spec.title)


async def _effects(board: Board, request: Request) -> str:
    """Raises if the action would be refused, so that no one confirms it in vain."""
    name, card = named(request, Action), await board.fleet.card(request.path_params["card"])
    if name is Action.REMOVE:
        await board.fleet.check_removable([card.id])
        if not card.card.is_stacked:
            return ""
    return await performing.effects(board.fleet, card.card, name)


async def _on_board(board: Board, request: Request, _: Order) -> Result:
    name = named(request, BoardAction)
    if name in (BoardAction.RUN, BoardAction.RUN_ON_FAILING_BASE):
        await board.refresh()
        ready = sum(v.stage in (Stage.READY, Stage.TO_MERGE) for v in board.live.cards.values())
        if not (ready or board.live.run.pid or await board.fleet.schedules()):
            raise Refused("No card is ready to run.", "Add one, or see the inbox for what waits.")
        await performing.on_board(board.fleet, name)
        return Result(f"Started a run with {count(ready, 'ready card')}. You can close this page.")
    result = await performing.on_board(board.fleet, name)
    if name is BoardAction.STOP:
        return Result("Stopped the run. Its cards keep their work, and go on in the next one.")
    return Result(str(result), title=result.title)


def named(request: Request, known: Iterable[_Action]) -> _Action:
    for each in known:
        if each == request.path_params["action"]:
            return each
    raise HTTPException(404, "There is no such action.")


# These match any name, so they come after every screen's own routes.
ROUTES = [
    view("/cards/{card}/{action}/effects", _effects),
    action("/cards/{card}/{action}", Order, _on_card),
    action("/{action}", Order, _on_board),
]
