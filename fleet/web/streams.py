"""What the page listens to: each stream gives its whole state, and then only what changes."""

from collections.abc import AsyncIterator, Mapping
from functools import partial

from sse_starlette import EventSourceResponse, ServerSentEvent

from fleet.views import CardView
from fleet.web.boards import Board, ChangeSignal
from fleet.web.endpoints import Json, encoded
from fleet.web.shared import board_state, card_row

# The page takes a longer silence for a lost connection.
_HEARTBEAT_SECONDS = 10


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
