"""The server's addresses."""

import asyncio
import sqlite3
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

import msgspec
from starlette.applications import Starlette
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import FileResponse, PlainTextResponse, Response
from starlette.routing import Mount, Route
from starlette.staticfiles import StaticFiles

from board.actions import Action
from board.cards import MAX_ATTACHMENT_BYTES
from board.errors import FleetError, InvalidInput, Refused
from fleet.api import performing, review, work
from fleet.git.numbered_diff import NumberedDiff
from fleet.os_errors import translated_os_errors
from fleet.web import actions, diffs, streams
from fleet.web.boards import Board, ChangeSignal
from mcp_servers.text import encodable

MAX_ORDER_BYTES = 5_000_000
_STATIC = Path(__file__).with_name("static")


@dataclass(frozen=True)
class Routes:
    boards: Mapping[str, Board]
    changes: ChangeSignal

    def app(self) -> Starlette:
        on_board = [
            Route("/attachments", self.attach, methods=["POST"]),
            Route("/outputs/{path}", self.output),
            Route("/cards/{card}/live", self.follow_card),
            Route("/cards/{card}/diff", self.diff),
            Route("/cards/{card}/{action}/effects", self.effects),
            Route("/cards/{card}/{action}", self.act, methods=["POST"]),
            Route("/{action}", self.act, methods=["POST"]),
        ]
        routes = [
            Route("/", self.page),
            Route("/b/{view:path}", self.page),
            Mount("/static", StaticFiles(directory=_STATIC)),
            Route("/api/live", self.follow_boards),
            Mount("/api/b/{board}", routes=on_board),
        ]
        known = (FleetError, sqlite3.Error, OSError, msgspec.MsgspecError)
        return Starlette(routes=routes, exception_handlers=dict.fromkeys(known, _refusal))

    async def page(self, _: Request) -> Response:
        return FileResponse(_STATIC / "index.html")

    async def follow_boards(self, _: Request) -> Response:
        return streams.as_events(streams.all_boards(self.boards, self.changes))

    async def follow_card(self, request: Request) -> Response:
        board, card_id = self._board(request), request.path_params["card"]
        return streams.as_events(streams.one_card(board, card_id, self.changes))

    async def diff(self, request: Request) -> Response:
        fleet, query = self._board(request).fleet, request.query_params
        card = (await fleet.card(request.path_params["card"])).card
        shown = await work.work_of(fleet, card)
        diff = await work.numbered_diff(
            fleet, card, shown, since_review="since" in query, previous=NumberedDiff()
        )
        files = await asyncio.to_thread(diffs.as_json, diff, query.get("file"))
        comments = await review.comments_on(fleet, card)
        version = actions.version_of(card, shown)
        return _json({"version": version, "files": files, "comments": comments})

    async def effects(self, request: Request) -> Response:
        fleet, action = self._board(request).fleet, Action(_action(request, tuple(Action)))
        card = (await fleet.card(request.path_params["card"])).card
        return _json(await performing.effects(fleet, card, action))

    async def output(self, request: Request) -> Response:
        from fleet.api.attaching import content_of  # slow to load

        path = request.path_params["path"]
        if (content := content_of(self._board(request).fleet.project, path)) is None:
            raise HTTPException(404, "This file is no longer kept.")
        _, is_image, kind = path.partition(".")
        return Response(content, media_type=f"image/{kind}" if is_image else "text/plain")

    async def attach(self, request: Request) -> Response:
        fleet, name = self._board(request).fleet, request.query_params.get("name", "file")
        content = await _body(request, MAX_ATTACHMENT_BYTES)
        return _json(await asyncio.to_thread(fleet.attachment, name, content))

    async def act(self, request: Request) -> Response:
        board, card_id = self._board(request), request.path_params.get("card")
        name = _action(request, actions.ON_CARD if card_id else actions.ON_BOARD)
        order = await _order(request)
        with translated_os_errors():
            if card_id:
                said = await actions.on_card(board, card_id, name, order)
            else:
                said = await actions.on_board(board, name, order)
        await board.refresh()
        return _json(said)

    def _board(self, request: Request) -> Board:
        if board := self.boards.get(request.path_params["board"]):
            return board
        raise HTTPException(404, "This server was not given that repository.")


def _action(request: Request, known: tuple[str, ...]) -> str:
    if (action := str(request.path_params["action"])) not in known:
        raise HTTPException(404, "There is no such action.")
    return action


async def _order(request: Request) -> actions.Order:
    try:
        return msgspec.json.decode(await _body(request, MAX_ORDER_BYTES), type=actions.Order)
    except (RecursionError, UnicodeError):
        raise InvalidInput("The request is not valid JSON.") from None


async def _body(request: Request, limit: int) -> bytes:
    too_large = HTTPException(413, f"That is over the limit of {limit // 10**6} MB.")
    if int(request.headers.get("Content-Length", 0)) > limit:
        raise too_large
    body = bytearray()
    async for data in request.stream():
        body += data
        if len(body) > limit:
            raise too_large
    return bytes(body)


def _json(value: object) -> Response:
    return Response(streams.encoded(value), media_type="application/json")


def _refusal(_: Request, error: Exception) -> Response:
    is_request_wrong = isinstance(error, InvalidInput | msgspec.MsgspecError)
    status = 400 if is_request_wrong else 409 if isinstance(error, Refused) else 503
    return PlainTextResponse(encodable(str(error)), status)
