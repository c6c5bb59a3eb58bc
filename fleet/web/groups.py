"""The screens that list the groups, and show one."""

from starlette.requests import Request

from board.actions import Action, in_group
from board.groups import members
from fleet.api import morning, performing
from fleet.formatting import count
from fleet.views import CardView
from fleet.views.actions import FOR_ANY_CARD, FOR_MANY, question_on_many
from fleet.views.groups import GroupView
from fleet.web import rows
from fleet.web.actions import named
from fleet.web.boards import Board
from fleet.web.endpoints import Json, view

_ROWS_AT_FIRST = 100
_WITH_EFFECTS = (Action.REJECT, Action.UNDO, Action.REMOVE, Action.DELIVER)


async def _list(board: Board, _: Request) -> list[Json]:
    times = await morning.last_active(board.fleet)
    groups = sorted(board.live.groups.values(), key=lambda group: group.is_over)
    return [rows.row(group, times) for group in groups]


async def _one(board: Board, request: Request) -> Json:
    times, group = await morning.last_active(board.fleet), _group(board, request)
    apart = {each.id for each in group.to_look_at}
    others = [each for each in group.cards if each.id not in apart]
    most = None if "all" in request.query_params else _ROWS_AT_FIRST
    parts = {"To look at": group.to_look_at, "Other cards" if apart else "Cards": others}
    return rows.row(group, times) | {
        "sections": [
            {"name": name, "total": len(cards), "rows": [rows.row(c, times) for c in cards[:most]]}
            for name, cards in parts.items()
        ],
        # Finished work is approved beside its diff, or because it is like its pilot's.
        "actions": [
            _action(name, cards)
            for name in FOR_MANY
            if name is not Action.APPROVE and (cards := _taken_by(board, group, name))
        ],
    }


def _group(board: Board, request: Request) -> GroupView:
    name, live = request.query_params.get("name", ""), board.live
    return GroupView(name, [live.cards[card.id] for card in members(live.board, name)])


def _taken_by(board: Board, group: GroupView, name: Action) -> list[CardView]:
    cards = in_group([each.card for each in group.cards], name, board.live.board)
    # Drafts are not sent back. Cancelling them is what discarding them does.
    cards = [card for card in cards if name is not Action.REJECT or card.has_work_to_review]
    return [board.live.cards[card.id] for card in cards]


def _action(name: Action, cards: list[CardView]) -> Json:
    label, asks = f"{FOR_MANY[name]} {count(len(cards), 'card')}", question_on_many(name, cards)
    field = FOR_ANY_CARD[name].field
    return rows.on_many(name, label, cards, asks, field=field, hasEffects=name in _WITH_EFFECTS)


async def _effects(board: Board, request: Request) -> str:
    name = named(request, FOR_MANY)
    ids = [each.id for each in _taken_by(board, _group(board, request), name)]
    if name is Action.REMOVE:
        await board.fleet.check_removable(ids)
    return await performing.effects_of_all(board.fleet, ids, name)


ROUTES = [view("/groups", _list), view("/group", _one), view("/group/{action}/effects", _effects)]
