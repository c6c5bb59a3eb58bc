"""The two kinds of address that a screen has: a view to read, and an action to ask for."""

import json
from collections.abc import Awaitable, Callable
from dataclasses import asdict
from typing import Any, TypeVar

import msgspec
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route

from board.errors import InvalidInput
from fleet.os_errors import translated_os_errors
from fleet.web.boards import Board
from fleet.web.results import Result

Json = dict[str, Any]
MAX_ORDER_BYTES = 5_000_000
_Order = TypeVar("_Order")


def view(path: str, read: Callable[[Board, Request], Awaitable[object]]) -> Route:
    """An address whose JSON the page gets with `read` from `views.js`."""

    async def endpoint(request: Request) -> Response:
        return as_json(await read(board_of(request), request))

    return Route(path, endpoint)


def action(
    path: str, kind: type[_Order], perform: Callable[[Board, Request, _Order], Awaitable[Result]]
) -> Route:
    """An address for `send` from `act.js`. Its body is a `kind`, and it is safe to repeat."""

    async def endpoint(request: Request) -> Response:
        board, body = board_of(request), await body_of(request, MAX_ORDER_BYTES)
        order = msgspec.convert(_decoded(body), kind)
        key = request.headers.get("Idempotency-Key")
        with translated_os_errors():
            result = await board.receipts.once(key, body, lambda: perform(board, request, order))
        await board.refresh()
        return as_json(result.as_json(board.live))

    return Route(path, endpoint, methods=["POST"])


def board_of(request: Request) -> Board:
    board: Board | None = request.app.state.boards.get(request.path_params["board"])
    if not board:
        raise HTTPException(404, "This server was not given that repository.")
    return board


async def body_of(request: Request, limit: int) -> bytes:
    too_large = HTTPException(413, f"That is over the limit of {limit // 10**6} MB.")
    if int(request.headers.get("Content-Length", 0)) > limit:
        raise too_large
    body = bytearray()
    async for data in request.stream():
        body += data
        if len(body) > limit:
            raise too_large
    return bytes(body)


def as_json(value: object) -> Response:
    return Response(encoded(value), media_type="application/json")


# Both use `json`, since msgspec would refuse a line of code or a path that is not UTF-8.
def encoded(value: object) -> str:
    return json.dumps(value, default=asdict, separators=(",", ":"))


def _decoded(body: bytes) -> object:
    try:
        return json.loads(body)
    except (RecursionError, ValueError):
        raise InvalidInput("The request is not valid JSON.") from None
