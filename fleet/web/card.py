"""The card's page."""

import asyncio
from collections.abc import AsyncIterator
from dataclasses import asdict

import msgspec
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route

from fleet.api import review, work
from fleet.git.numbered_diff import NumberedDiff
from fleet.views import CardView
from fleet.views.fields import settings
from fleet.views.transcript import EntryReader
from fleet.web import diffs
from fleet.web.actions import open_to
from fleet.web.boards import Board, ChangeSignal
from fleet.web.endpoints import Json, action, board_of, view
from fleet.web.markdown import rendered
from fleet.web.results import Result
from fleet.web.shared import spending
from fleet.web.streams import as_events
from fleet.web.versions import version_of

# Live output is in a file, and does not wake the board.
_LIVE_OUTPUT_SECONDS = 0.1
_LIVE_OUTPUT_CHARS = 6000
_ENTRIES_AT_ONCE = 1000


class _CommentOrder(msgspec.Struct, forbid_unknown_fields=True):
    comment: review.Comment


async def _follow(request: Request) -> Response:
    card_id = request.path_params["card"]
    return as_events(_news(board_of(request), card_id, request.app.state.changes))


async def _news(board: Board, card_id: str, changes: ChangeSignal) -> AsyncIterator[Json]:
    reader, sent, last_event, read_at, comments = EntryReader(), Json(), 0, -1, 0
    while not changes.is_closed:
        seen, entries = changes.count, []
        if not (view := board.live.cards.get(card_id)):
            yield {"card": None}
            await changes.after(seen)
            sent = {}
            continue
        if read_at != seen:
            events, read_at = await board.fleet.history(view.card, last_event), seen
            entries = [
                asdict(entry) | {"time": event.time}
                for event in events
                for entry in reader.entries(event)
            ]
            comments = len(await review.comments_on(board.fleet, view.card))
            last_event = events[-1].id if events else last_event
        is_working = view.status == "running"
        now = {
            "card": _details(view, comments, is_running=bool(board.live.run.pid)),
            "live": board.live.live_output(card_id).read()[-_LIVE_OUTPUT_CHARS:]
            if is_working
            else "",
        }
        news = {key: value for key, value in now.items() if sent.get(key) != value}
        sent = now
        yield news | ({"entries": entries[-_ENTRIES_AT_ONCE:]} if entries else {})
        await changes.after(seen, _LIVE_OUTPUT_SECONDS if is_working else None)


def _details(view: CardView, comments: int, *, is_running: bool) -> Json:
    """`comments` counts the person's unsent comments."""
    return view.as_json() | {
        "settings": [{"field": field, "text": text} for field, text in settings(view.card)],
        "version": version_of(view.card),
        "summary": rendered(view.card.branch.summary),
        "stage": view.stage,
        "request": view.request,
        "actions": open_to(view, comments, is_shown=True),
        "commentAction": view.comment_action,
        "awaitsReview": view.awaits_review,
        "wasReviewed": bool(view.card.reviewed.last),
        "whyIdle": view.why_idle(is_running=is_running),
        "spent": spending(view.card.spent),
    }


async def _diff(board: Board, request: Request) -> Json:
    fleet, query = board.fleet, request.query_params
    card = (await fleet.card(request.path_params["card"])).card
    shown = await work.work_of(fleet, card)
    diff = await work.numbered_diff(
        fleet, card, shown, since_review="since" in query, previous=NumberedDiff()
    )
    files = await asyncio.to_thread(diffs.as_json, diff, query.get("file"))
    comments = await review.comments_on(fleet, card)
    return {"version": version_of(card, shown), "files": files, "comments": comments}


async def _comment(board: Board, request: Request, order: _CommentOrder) -> Result:
    card = (await board.fleet.card(request.path_params["card"])).card
    await review.save_comment(board.fleet, card, order.comment)
    return Result()


ROUTES = [
    Route("/cards/{card}/live", _follow),
    view("/cards/{card}/diff", _diff),
    action("/cards/{card}/comment", _CommentOrder, _comment),
]
