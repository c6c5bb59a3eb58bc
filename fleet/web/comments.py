"""Comments on a diff: saving one, and making one a decision."""

from dataclasses import asdict, replace
from zlib import crc32

import msgspec
from starlette.requests import Request

from fleet.api import deciding, performing, review
from fleet.views.reading.notes import Comment
from fleet.web.actions import Order, report
from fleet.web.boards import Board
from fleet.web.decisions import decided
from fleet.web.endpoints import Json, action
from fleet.web.markdown import rendered
from fleet.web.results import Result
from fleet.web.versions import as_seen


class _Edit(msgspec.Struct, forbid_unknown_fields=True):
    comment: Comment
    # What the line's comment said when the person began to type.
    was: str = ""


def as_json(comment: Comment) -> Json:
    return {
        "id": f"comment-{crc32(ascii(comment.place).encode()):x}",
        "comment": asdict(comment),
        "rendered": rendered(comment.text),
    }


async def _save(board: Board, request: Request, order: _Edit) -> Result:
    """Text that another screen has saved on the line meanwhile is kept, above the new text."""
    card, comment = (await board.fleet.card(request.path_params["card"])).card, order.comment
    async with board.editing:
        saved = await review.comments_on(board.fleet, card)
        known = (order.was, comment.text)
        unseen = [c.text for c in saved if c.place == comment.place and c.text not in known]
        text = "\n\n".join(filter(None, [*unseen, comment.text]))
        await review.save_comment(board.fleet, card, replace(comment, text=text))
    return Result("Another screen had commented on that line. Its text is kept." if unseen else "")


async def _decide(board: Board, request: Request, order: Order) -> Result:
    """The decision may send the card back, so its comments go to its agent first."""
    view = await as_seen(board, request.path_params["card"], order.version)
    wanted, sent = deciding.for_cards(order.text, [view.card]), None
    if view.comment_action:
        outcome = await performing.on_card(board.fleet, view, view.comment_action)
        sent = report(outcome, f"Sent your comments to {view.id}.", [view.id])
    return await decided(board, replace(wanted, about=""), sent)


ROUTES = [
    action("/cards/{card}/comment", _Edit, _save),
    action("/cards/{card}/comment/decide", Order, _decide),
]
