"""The screen on which decisions are made, listed and dropped."""

from dataclasses import replace

import msgspec
from starlette.requests import Request

from board.steering import Directive
from fleet.api import deciding, morning
from fleet.web.boards import Board
from fleet.web.endpoints import Json, action, view
from fleet.web.markdown import rendered
from fleet.web.results import Result


class _Order(msgspec.Struct, forbid_unknown_fields=True):
    text: str = ""
    group: str = ""
    from_now: bool = False


async def _list(board: Board, _: Request) -> Json:
    times = await morning.decided_at(board.fleet)
    return {
        "groups": [name for name, group in board.live.groups.items() if not group.is_over],
        "decisions": [
            {
                "id": each.id,
                "text": each.text,
                "rendered": rendered(each.text),
                "question": each.question,
                "scope": each.scope,
                "progress": each.progress,
                "time": times.get(each.id),
            }
            for each in reversed(await board.fleet.decisions())
        ],
    }


async def _reach(board: Board, request: Request) -> str:
    query = request.query_params
    wanted = deciding.proposed("Any", query.get("group") or None, from_now="from_now" in query)
    return await deciding.reach(board.fleet, wanted)


async def _decide(board: Board, _: Request, order: _Order) -> Result:
    wanted = deciding.proposed(order.text, order.group or None, from_now=order.from_now)
    return await decided(board, wanted)


async def decided(board: Board, wanted: Directive, before: Result | None = None) -> Result:
    """Make the decision. `before` is the result of the action that it came from."""
    decision = await deciding.decide(board.fleet, wanted)
    await deciding.rebuild(board.fleet)
    before = before or Result()
    text = f"{before.text}\nDecided {decision.id}, for {decision.scope}.".strip()
    return replace(before, text=text, cards=[*dict.fromkeys([*before.cards, *decision.unheard_by])])


async def _drop(board: Board, request: Request, _: _Order) -> Result:
    dropped = await board.fleet.drop_decision(request.path_params["decision"])
    return Result(f"Dropped {dropped.id}. Agents that have heard it are told at their next turn.")


ROUTES = [
    view("/decisions", _list),
    view("/decisions/reach", _reach),
    action("/decisions/add", _Order, _decide),
    action("/decisions/{decision}/drop", _Order, _drop),
]
