"""The APIs that fleet speaks. `selection.py` chooses one for a server.

chat.py, responses.py, anthropic.py   Chat Completions, OpenAI Responses and Anthropic Messages.
history.py, tools.py, settings.py     The parts of a request that all three share.
chat_reply.py, cache_marks.py         The stream and the cache marks of Chat Completions.
json_replies.py                       Replies that are held to JSON.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Protocol

from board.messages import Message
from board.usage import Usage
from subagents.inference.endpoint import Endpoint
from subagents.inference.stream_watch import StreamWatch
from subagents.messages import Request

Json = dict[str, Any]


@dataclass(frozen=True, slots=True)
class Completion:
    """What a server streamed."""

    message: Message
    usage: Usage
    # The prompt tokens that the server wrote to its cache. Some providers charge more for them.
    cache_write_tokens: int = 0
    cut_off: bool = False
    # Whether the server said that the model thought, even if it did not show the thought.
    thought: bool = False


class Api(Protocol):
    def body(self, endpoint: Endpoint, request: Request) -> Json:
        """A field that is None is not sent."""

    async def stream(
        self, body: Json, headers: Mapping[str, str], watch: StreamWatch
    ) -> Completion:
        """Raises `ServerError` for an error that the server reports, else `TransientError`."""
