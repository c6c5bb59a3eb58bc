"""The form that adds or edits a card, or adds a group of them, and the files attached in it."""

import asyncio
from collections.abc import Mapping
from typing import Any

import msgspec
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route

from board.actions import Action, require
from board.cards import MAX_ATTACHMENT_BYTES, Card, Spec
from board.errors import InvalidInput, Refused
from board.groups import group_of
from fleet.api import performing
from fleet.api.templates import add_from_fields
from fleet.formatting import count, listed
from fleet.views.fields import FIELDS, TEMPLATE_FIELDS, CardField, FieldKind
from fleet.web.boards import Board
from fleet.web.endpoints import Json, action, as_json, board_of, body_of, view
from fleet.web.results import Result

_ALL_FIELDS = FIELDS | TEMPLATE_FIELDS


class _Order(msgspec.Struct, forbid_unknown_fields=True):
    # The fields that the person changed, and what those held when they began.
    fields: dict[str, Any] = {}
    began: dict[str, Any] = {}


class _BesideSpec(msgspec.Struct):
    id: str | None = None
    draft: bool = False
    each: str | tuple[str, ...] | None = None
    pilot: int = 1


async def _form(board: Board, request: Request) -> Json:
    card_id = request.path_params.get("card")
    card = (await board.fleet.card(card_id)).card if card_id else None
    if card:
        require(card, Action.EDIT)
    fields = FIELDS if card else _ALL_FIELDS
    values = {name: _shown(field, card) for name, field in fields.items()}
    return {"fields": list(fields.values()), "values": values}


def _shown(field: CardField, card: Card | None) -> Any:
    """A list stays a list, since one of its items may have several lines."""
    if field.kind in (FieldKind.FLAG, FieldKind.FILES, FieldKind.LINES):
        return msgspec.json.decode(msgspec.json.encode(field.value_of(card)))
    return field.text_of(card)


async def _add(board: Board, _: Request, order: _Order) -> Result:
    values = _values(board, order.fields)
    if not values.get("each"):
        values = {name: value for name, value in values.items() if name in FIELDS}
        card = await performing.save(board.fleet, None, values)
        return Result(f"Added {card.id}.", [card.id])
    if not (cards := await add_from_fields(board.fleet, values)):
        raise Refused("The group has a card for each of these already.", "Nothing was added.")
    added = f"Added {count(len(cards), 'card')} to the group {group_of(cards[0])}."
    return Result(added, [card.id for card in cards])


async def _edit(board: Board, request: Request, order: _Order) -> Result:
    fields = {name: value for name, value in order.fields.items() if name in FIELDS}
    async with board.editing:
        card = (await board.fleet.card(request.path_params["card"])).card
        if changed := [
            FIELDS[name].label
            for name, typed in fields.items()
            if name in order.began and _shown(FIELDS[name], card) not in (order.began[name], typed)
        ]:
            raise Refused(
                f"{listed(changed)} changed elsewhere while you were editing.",
                "Choose which to keep, and save again.",
            )
        card = await performing.save(board.fleet, card, _values(board, fields))
    return Result(f"Saved {card.id}.", [card.id])


def _values(board: Board, typed: Mapping[str, Any]) -> dict[str, Any]:
    from fleet.api.attaching import content_of  # slow to load

    values = {name: _value(_ALL_FIELDS[name], typed[name]) for name in _ALL_FIELDS.keys() & typed}
    for each in values.get("attachments", ()):
        if content_of(board.fleet.project, each.path) is None:
            raise InvalidInput(f"{each.name} is no longer kept.", "Remove it, and attach it again.")
    return values


def _value(field: CardField, typed: Any) -> Any:
    kind = _BesideSpec if field.name in _BesideSpec.__struct_fields__ else Spec
    try:
        whole = msgspec.convert({"title": "", field.name: field.parse(typed)}, kind)
    except msgspec.ValidationError:
        raise InvalidInput(f"{field.label} cannot hold that.", f"{field.help}.") from None
    return getattr(whole, field.name)


async def _attach(request: Request) -> Response:
    from fleet.api.attaching import hold  # slow to load

    fleet, name = board_of(request).fleet, request.query_params.get("name", "file")
    content = await body_of(request, MAX_ATTACHMENT_BYTES)
    attachment = await asyncio.to_thread(fleet.attachment, name, content)
    hold(fleet.project, attachment)
    return as_json(attachment)


async def _output(request: Request) -> Response:
    from fleet.api.attaching import content_of  # slow to load

    path = request.path_params["path"]
    if (content := content_of(board_of(request).fleet.project, path)) is None:
        raise HTTPException(404, "This file is no longer kept.")
    _, is_image, kind = path.partition(".")
    return Response(content, media_type=f"image/{kind}" if is_image else "text/plain")


ROUTES = [
    view("/form", _form),
    view("/cards/{card}/form", _form),
    action("/add", _Order, _add),
    action("/cards/{card}/edit", _Order, _edit),
    Route("/attachments", _attach, methods=["POST"]),
    Route("/outputs/{path}", _output),
]
