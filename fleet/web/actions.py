"""The actions on a card and on a board, which every screen offers."""

from collections.abc import Iterable, Sequence
from typing import Any, TypeVar
from zlib import crc32

import msgspec
from starlette.exceptions import HTTPException
from starlette.requests import Request

from board.actions import Action
from board.cards import State
from board.errors import Refused
from board.groups import group_of
from fleet.api import deciding, performing
from fleet.api.performing import ActionResult
from fleet.formatting import count, one_line
from fleet.views import CardView
from fleet.views.actions import DECISIONS, PRIMARY, ActionView, BoardAction, offered, question
from fleet.web.advice import with_buttons
from fleet.web.boards import Board
from fleet.web.decisions import decided
from fleet.web.endpoints import Json, action, view
from fleet.web.results import FOR_A_RUN, Result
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
    # Whether the text is also to be a decision.
    decide: bool = False


def open_to(card: CardView, comments: int = 0, *, is_shown: bool) -> Json:
    """The card's actions by name. `is_shown` says that its work is on the screen."""
    actions: Json = {
        name: _described(row, question(row, card, comments, is_shown=is_shown))
        for name, row in offered(card).items()
    }
    if Action.APPROVE in actions:
        actions[Action.APPROVE]["commands"] = commands_of([card])
    general = Action.REJECT if card.card.has_work_to_review else Action.ANSWER
    if general in actions:
        whom = f"the group {name}" if (name := group_of(card.card)) else "all cards"
        actions[general]["choices"] = {"decide": f"Make this a decision for {whom}"}
    return actions


def commands_of(cards: Iterable[CardView]) -> list[str]:
    """Those that an approval of the drafts among these cards would let run."""
    drafts = (each.card for each in cards if each.card.state is State.DRAFT)
    return list(dict.fromkeys(command for card in drafts for command in card.spec.verify))


def open_on_board(board: Board) -> Json:
    actions: Json = {
        name: _described(row, row.question) for name, row in board.live.actions.items()
    }
    if not board.has_failing_base:
        actions.pop(BoardAction.RUN_ON_FAILING_BASE, None)
    if not (going := _going(board)):
        actions.pop(BoardAction.DELIVER, None)
    elif BoardAction.DELIVER in actions:
        actions[BoardAction.DELIVER]["version"] = going
    return actions


def _going(board: Board) -> str:
    """Names the cards that a delivery would take. Empty if there are none."""
    going = [(view.id, view.card.version) for view in board.live.cards.values() if view.may_go]
    return f"{crc32(ascii(going).encode()):x}" if going else ""


def _described(row: ActionView[Any], asks: str) -> Json:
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


async def _on_card(board: Board, request: Request, order: Order) -> Result:
    name, card_id = named(request, Action), request.path_params["card"]
    is_bound = name in (*DECISIONS, Action.REMOVE)
    card = await (as_seen(board, card_id, order.version) if is_bound else board.fleet.card(card_id))
    wanted = deciding.for_cards(order.text, [card.card]) if order.decide else None
    outcome = await performing.on_card(board.fleet, card, name, order.text)
    if name is Action.ASK:
        title = f"{outcome.title}: {one_line(order.text)}"
        return Result(str(outcome), title=title, is_markdown=True)
    # To undo a delivered card is to add another, and what happens next happens to that one.
    revert = name is Action.UNDO and (await board.fleet.card(card.id)).card.landing.reverted_by
    result = report(outcome, _what_was_done(card, name), [revert or card.id])
    return await decided(board, wanted, result) if wanted else result


def report(outcome: ActionResult, done: str = "", cards: Sequence[str] = ()) -> Result:
    """The page offers a run with a button, where a terminal names the command."""
    lines = [with_buttons(text) for text, _ in outcome.lines]
    kept = [line for line in lines if not line.startswith("Next: fleet run")]
    text = "\n".join(filter(None, [done, *kept]))
    return Result(text, cards, outcome.title, needs_run=kept != lines)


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
    lines = []
    if name is Action.DELIVER or card.card.is_stacked or name is Action.UNDO:
        lines.append(await performing.effects(board.fleet, card.card, name))
    if "decide" in request.query_params:
        lines.append(await deciding.reach(board.fleet, deciding.for_cards("Any", [card.card])))
    return "\n".join(lines)


async def _on_board(board: Board, request: Request, order: Order) -> Result:
    name = named(request, BoardAction)
    await board.refresh()
    if name in (BoardAction.RUN, BoardAction.RUN_ON_FAILING_BASE):
        return await _run(board, name)
    if name is BoardAction.DELIVER and order.version != _going(board):
        raise Refused("The cards that may go have changed since you looked.", "Look again.")
    outcome = await performing.on_board(board.fleet, name)
    if name is BoardAction.STOP:
        return Result("Stopped the run. Its cards keep their work, and go on in the next one.")
    return report(outcome)


async def _run(board: Board, name: BoardAction) -> Result:
    ready = sum(view.stage in FOR_A_RUN for view in board.live.cards.values())
    if not (ready or board.live.run.pid or await board.fleet.schedules()):
        raise Refused("No card is ready to run.", "Add one, or see the inbox for what waits.")
    await performing.on_board(board.fleet, name)
    return Result(f"Started a run with {count(ready, 'ready card')}. You can close this page.")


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
