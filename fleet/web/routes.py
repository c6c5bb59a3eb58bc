"""The server's addresses. Each screen's own are in its file, under `/api/b/BOARD`."""

from collections.abc import Mapping
from pathlib import Path

import msgspec
from starlette.applications import Starlette
from starlette.requests import Request
from starlette.responses import FileResponse, PlainTextResponse, Response
from starlette.routing import Mount, Route
from starlette.staticfiles import StaticFiles

from board.errors import FleetError, InvalidInput, Refused
from fleet.web import (
    actions,
    card,
    decisions,
    forms,
    graph,
    groups,
    inbox,
    many,
    plan,
    streams,
    timeline,
)
from fleet.web.advice import explained
from fleet.web.boards import Board, ChangeSignal
from mcp_servers.text import encodable

_STATIC = Path(__file__).with_name("static")
PAGE = _STATIC / "index.html"
# In the order in which they apply. One request for all makes the first view quicker.
_STYLES = "tokens parts shell rows inbox board forms graph timeline card diff"
_ON_A_BOARD = [
    *card.ROUTES,
    *forms.ROUTES,
    *plan.ROUTES,
    *inbox.ROUTES,
    *graph.ROUTES,
    *timeline.ROUTES,
    *groups.ROUTES,
    *decisions.ROUTES,
    *many.ROUTES,
    *actions.ROUTES,
]


def application(boards: Mapping[str, Board], changes: ChangeSignal) -> Starlette:
    routes = [
        Route("/", _page),
        Route("/b/{view:path}", _page),
        Route("/static/all.css", _styles),
        Mount("/static", StaticFiles(directory=_STATIC)),
        Route("/api/live", _follow_boards),
        Mount("/api/b/{board}", routes=_ON_A_BOARD),
    ]
    known = (FleetError, OSError, msgspec.MsgspecError)
    app = Starlette(routes=routes, exception_handlers=dict.fromkeys(known, _refusal))
    app.state.boards, app.state.changes = boards, changes
    return app


async def _page(_: Request) -> Response:
    return FileResponse(PAGE)


async def _styles(_: Request) -> Response:
    sheets = ((_STATIC / f"{name}.css").read_bytes() for name in _STYLES.split())
    return Response(b"\n".join(sheets), media_type="text/css")


async def _follow_boards(request: Request) -> Response:
    state = request.app.state
    return streams.as_events(streams.all_boards(state.boards, state.changes))


def _refusal(_: Request, error: Exception) -> Response:
    is_request_wrong = isinstance(error, InvalidInput | msgspec.MsgspecError)
    status = 400 if is_request_wrong else 409 if isinstance(error, Refused) else 503
    return PlainTextResponse(encodable(explained(error)), status)
