"""The actions on several cards at once. Each takes just the cards that the page showed."""

import msgspec
from starlette.requests import Request

from board.actions import Action
from board.cards import Card
from board.groups import group_of
from fleet.api import performing
from fleet.formatting import count, listed
from fleet.views import CardView
from fleet.views.actions import DECISIONS, FOR_MANY
from fleet.web.actions import named, report
from fleet.web.boards import Board
from fleet.web.endpoints import action
from fleet.web.results import Result
from fleet.web.versions import all_as_seen

_DONE = {
    Action.APPROVE: "Approved",
    Action.REJECT: "Sent back",
    Action.SAY: "Left your message for",
    Action.REMOVE: "Removed",
    Action.UNDO: "Undid",
}


class _Order(msgspec.Struct, forbid_unknown_fields=True):
    # The version of each card, by its id.
    cards: dict[str, str]
    text: str = ""


async def _on_many(board: Board, request: Request, order: _Order) -> Result:
    name = named(request, FOR_MANY)
    seen = await all_as_seen(board, order.cards, is_bound=name in (*DECISIONS, Action.REMOVE))
    result = await performing.on_cards(board.fleet, seen, name, order.text)
    ids = [view.id for view in seen]
    done = f"{_DONE[name]} {count(len(ids), 'card')}: {listed(ids)}." if name in _DONE else ""
    return report(result, done, ids)


async def _approve_proven(board: Board, _: Request, order: _Order) -> Result:
    seen = await all_as_seen(board, order.cards)
    return _approved(await board.fleet.approve_proven(seen=seen), seen)


async def _approve_alike(board: Board, _: Request, order: _Order) -> Result:
    seen = await all_as_seen(board, order.cards)
    return _approved(await board.fleet.approve_alike(group_of(seen[0].card) or "", seen=seen), seen)


def _approved(cards: list[Card], seen: list[CardView]) -> Result:
    ids = [card.id for card in cards]
    text = f"Approved {count(len(ids), 'card')}: {listed(ids)}." if ids else "Approved no card."
    if left := [view.id for view in seen if view.id not in ids]:
        text += f"\nThese have changed since they were graded, so read them: {listed(left)}."
    return Result(text, ids)


ROUTES = [
    action("/many/proven", _Order, _approve_proven),
    action("/many/alike", _Order, _approve_alike),
    action("/many/{action}", _Order, _on_many),
]
