"""What the page listens to: each stream gives its whole state, and then only what changes."""

import json
from collections.abc import AsyncIterator, Mapping
from dataclasses import asdict
from functools import partial

from sse_starlette import EventSourceResponse, ServerSentEvent

from fleet.api import review
from fleet.views import CardView
from fleet.views.transcript import EntryReader
from fleet.web.boards import Board, ChangeSignal
from fleet.web.state import Json, board_state, card_details, card_row

# The page takes a longer silence for a lost connection.
_HEARTBEAT_SECONDS = 10
# Live output is in a file, and does not wake the board.
_LIVE_OUTPUT_SECONDS = 0.1
_LIVE_OUTPUT_CHARS = 6000
_ENTRIES_AT_ONCE = 1000


def encoded(value: object) -> str:
    """The value as JSON. msgspec would refuse a diff or a path that is not UTF-8."""
    return json.dumps(value, default=asdict, separators=(",", ":"))


def as_events(messages: AsyncIterator[Json]) -> EventSourceResponse:
    """Send the messages as events. A script cannot see comments, so the heartbeat is `{}`."""
    events = (encoded(message) async for message in messages if message)
    heartbeat = partial(ServerSentEvent, "{}")
    return EventSourceResponse(events, ping=_HEARTBEAT_SECONDS, ping_message_factory=heartbeat)


async def all_boards(boards: Mapping[str, Board], changes: ChangeSignal) -> AsyncIterator[Json]:
    senders = {name: _BoardSender(board) for name, board in boards.items()}
    while not changes.is_closed:
        seen = changes.count
        yield {name: news for name, sender in senders.items() if (news := sender.news())}
        await changes.after(seen)


class _BoardSender:
    def __init__(self, board: Board) -> None:
        self._board = board
        self._state: Json = {}
        self._cards: dict[str, tuple[CardView, str | None]] = {}

    def news(self) -> Json:
        live, before = self._board.live, self._cards
        self._cards = {
            key: (view, live.steps.get(key) if view.status == "running" else None)
            for key, view in live.cards.items()
        }
        state, self._state = self._state, board_state(self._board)
        news = {
            "state": {
                key: value for key, value in self._state.items() if state.get(key, ...) != value
            },
            "cards": [
                card_row(*each) for key, each in self._cards.items() if before.get(key) != each
            ],
            "removed": list(before.keys() - self._cards.keys()),
        }
        return {key: value for key, value in news.items() if value}


async def one_card(board: Board, card_id: str, changes: ChangeSignal) -> AsyncIterator[Json]:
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
            "card": card_details(view, comments, is_running=bool(board.live.run.pid)),
            "live": board.live.live_output(card_id).read()[-_LIVE_OUTPUT_CHARS:]
            if is_working
            else "",
        }
        news = {key: value for key, value in now.items() if sent.get(key) != value}
        sent = now
        yield news | ({"entries": entries[-_ENTRIES_AT_ONCE:]} if entries else {})
        await changes.after(seen, _LIVE_OUTPUT_SECONDS if is_working else None)
