"""The card's page: a stream of the card and its conversation. `diffs.py` has its diff."""

from collections.abc import AsyncIterator, Sequence
from dataclasses import asdict

from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route

from board.cards import Card
from board.events import CardChanged, CardMoved, Event
from board.evidence import REVIEW_REQUESTED, verdict
from board.steering import decisions_heard
from fleet.api import morning, review
from fleet.views import CardView
from fleet.views.fields import settings
from fleet.views.reading.grading import GRADES, criteria_of
from fleet.views.reading.notes import ranked
from fleet.views.transcript import EntryKind, EntryReader, LogEntry
from fleet.web import comments, diffs
from fleet.web.actions import open_to
from fleet.web.advice import reason_of
from fleet.web.boards import Board, ChangeSignal
from fleet.web.endpoints import Json, board_of
from fleet.web.markdown import rendered
from fleet.web.shared import spending
from fleet.web.streams import as_events
from fleet.web.versions import version_of

# Live output is in a file, and does not wake the board.
_LIVE_OUTPUT_SECONDS = 0.1
_LIVE_OUTPUT_CHARS = 6000
_ENTRIES_AT_ONCE = 1000
_PROSE = (EntryKind.REPLY, EntryKind.PERSON)


async def _follow(request: Request) -> Response:
    card_id = request.path_params["card"]
    return as_events(_news(board_of(request), card_id, request.app.state.changes))


async def _news(board: Board, card_id: str, changes: ChangeSignal) -> AsyncIterator[Json]:
    reader, steps, last_event, read_at = EntryReader(), list[Event](), 0, -1
    sent, details = Json(), Json()
    while not changes.is_closed:
        seen, entries = changes.count, []
        if not (view := board.live.cards.get(card_id)):
            yield {"card": None}
            await changes.after(seen)
            sent = {}
            continue
        if read_at != seen:
            events, read_at = await board.fleet.history(view.card, last_event), seen
            found = [(entry, event) for event in events for entry in reader.entries(event)]
            entries = [_entry(*each) for each in found[-_ENTRIES_AT_ONCE:]]
            steps += [each for each in events if isinstance(each, CardChanged | CardMoved)]
            details = await _details(board, view, steps)
            last_event = events[-1].id if events else last_event
        is_working = view.status == "running"
        live = board.live.live_output(card_id).read() if is_working else ""
        now = {"card": details, "live": live[-_LIVE_OUTPUT_CHARS:]}
        news = {key: value for key, value in now.items() if sent.get(key) != value}
        sent = now
        yield news | ({"entries": entries} if entries else {})
        await changes.after(seen, _LIVE_OUTPUT_SECONDS if is_working else None)


def _entry(entry: LogEntry, event: Event) -> Json:
    prose = {"text": rendered(entry.text)} if entry.kind in _PROSE else {}
    return asdict(entry) | prose | {"time": event.time}


async def _details(board: Board, view: CardView, steps: Sequence[Event]) -> Json:
    """`steps` are the events that changed the card."""
    card, unsent = view.card, await review.comments_on(board.fleet, view.card)
    said = [_reason(view), *(each.text for each in view.findings)]
    return view.as_json() | {
        "version": version_of(card),
        "added": steps[0].time if steps else None,
        "changed": steps[-1].time if steps else None,
        "reason": _reason(view),
        "afterElsewhere": card.spec.after_elsewhere,
        "question": rendered(view.reason) if "answer" in view.actions else None,
        "body": rendered(card.spec.body),
        "criteria": criteria_of(card, steps),
        "settings": [{"field": field, "text": text} for field, text in settings(card)],
        "summary": rendered(card.branch.summary),
        "grade": _grade(view),
        "findings": [diffs.finding_json(*each) for each in enumerate(ranked(view.findings))],
        "flags": [flag for flag in card.branch.flags if not any(flag in text for text in said)],
        "decisions": await _decisions(board, card),
        "answers": [
            each | {"text": rendered(each["text"])}
            for each in await review.answers_of(board.fleet, card)
        ],
        "comments": list(map(comments.as_json, unsent)),
        "request": view.request,
        "actions": open_to(view, len(unsent), is_shown=True),
        "commentAction": view.comment_action,
        "hasWorkToReview": card.has_work_to_review,
        "awaitsReview": view.awaits_review,
        "wasReviewed": bool(card.reviewed.last),
        "whyIdle": reason_of(view, view.why_idle(is_running=bool(board.live.run.pid))),
        "spent": spending(card.spent),
    }


def _reason(view: CardView) -> str:
    """Without what the stage and the evidence say already."""
    if view.is_stalled and not view.card.is_paused:
        return "It goes on with the next run."
    reason = reason_of(view, view.reason_beside_flags)
    for each in (*view.findings, REVIEW_REQUESTED) if view.card.has_work_to_review else ():
        reason = reason.replace(f"{each.text}; ", "").removesuffix(each.text).removesuffix("; ")
    return reason


def _grade(view: CardView) -> Json | None:
    if not view.verdict:
        return None
    grade = verdict(view.card.grade, is_checked=view.card.landing.checked)
    meaning, tone = GRADES[grade]
    return {"name": grade, "meaning": meaning, "tone": tone}


async def _decisions(board: Board, card: Card) -> list[Json]:
    """Those in force that its agent has heard, or has yet to."""
    heard = decisions_heard(card)
    found = [d for d in await board.fleet.decisions() if d.id in heard or card.id in d.unheard_by]
    times = await morning.decided_at(board.fleet) if found else {}
    return [
        {"id": d.id, "text": rendered(d.text), "time": times.get(d.id), "isHeard": d.id in heard}
        for d in found
    ]


ROUTES = [Route("/cards/{card}/live", _follow), *diffs.ROUTES, *comments.ROUTES]
