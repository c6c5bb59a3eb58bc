"""What the page can ask for. Each function returns what to tell the person."""

import re
from typing import Any

import msgspec

from board.actions import Action
from board.cards import Card, Spec, Work
from fleet.api import performing, review
from fleet.views.actions import DECISIONS, BoardAction
from fleet.views.fields import FIELDS
from fleet.web.boards import Board


class Order(msgspec.Struct, forbid_unknown_fields=True):
    """The body of a request. Each action uses the parts that it needs."""

    text: str = ""
    # The `Card.version` that the person was looking at, or the `version_of` its diff.
    version: str = ""
    # What the person has typed into the fields of a card's form that they changed.
    fields: dict[str, Any] = {}
    comment: review.Comment | None = None


class _BesideSpec(msgspec.Struct):
    id: str | None = None
    draft: bool = False


ON_BOARD = ("add", "plan", "answer-planner", *BoardAction)
ON_CARD = ("comment", *Action)
_WITH_WORK = re.compile(r"([^/]*)/([0-9a-f]{40,64}\^?)/([0-9a-f]{40,64})")


def version_of(card: Card, shown: Work | None) -> str:
    """Names a card together with the diff that the page shows of it."""
    return f"{card.version}/{shown.base}/{shown.head}" if shown else card.version


def _parsed(version: str) -> tuple[str, Work | None]:
    found = _WITH_WORK.fullmatch(version)
    return (found[1], Work(found[2], found[3])) if found else (version, None)


async def on_board(board: Board, name: str, order: Order) -> str:
    match name:
        case "add":
            return await _save(board, None, order)
        case "plan":
            board.planner.start(order.text)
        case "answer-planner":
            board.planner.answer(order.text)
        case _:
            return str(await performing.on_board(board.fleet, BoardAction(name)))
    return ""


async def on_card(board: Board, card_id: str, name: str, order: Order) -> str:
    fleet = board.fleet
    if name == "comment":
        if order.comment:
            await review.save_comment(fleet, (await fleet.card(card_id)).card, order.comment)
        return ""
    view = await (
        fleet.as_seen(card_id, *_parsed(order.version))
        if name in DECISIONS
        else fleet.card(card_id)
    )
    if name == Action.EDIT:
        return await _save(board, view.card, order)
    return str(await performing.on_card(fleet, view, Action(name), order.text))


async def _save(board: Board, card: Card | None, order: Order) -> str:
    """Returns the card's id."""
    values = {name: FIELDS[name].parse(order.fields[name]) for name in FIELDS.keys() & order.fields}
    spec, others = (msgspec.convert({"title": "", **values}, kind) for kind in (Spec, _BesideSpec))
    changes = {name: getattr(others if hasattr(others, name) else spec, name) for name in values}
    return (await performing.save(board.fleet, card, changes)).id
