"""A model that plays back a recording. Only its replies are canned: their calls really run."""

import asyncio
import json
from collections.abc import Mapping, Sequence
from typing import Any

from board.messages import Message, ToolCall
from subagents.messages import Reply, Request
from subagents.model import LiveOutput, RequestRejected

# For each card's id, its replies in order: {"say": TEXT, "tool": NAME, "arguments": {...}}.
Recording = Mapping[str, Sequence[Mapping[str, Any]]]


class ReplayModel:
    name = "a replayed recording"
    window = None

    def __init__(self, recording: Recording, seconds: float = 0) -> None:
        """Each reply is spread over `seconds`, so that a person can watch."""
        self._seconds = seconds
        self._recording = recording

    async def complete(self, request: Request, live_output: LiveOutput) -> Reply:
        turn = sum(message.role == "assistant" for message in request.messages)
        replies = self._recording.get(request.card, ())
        if turn >= len(replies):
            raise RequestRejected(f"The recording has no reply {turn + 1} for this card.")
        reply = replies[turn]
        call = ToolCall(f"call_{turn}", reply["tool"], json.dumps(reply["arguments"]))
        words = f"{reply.get('say', '')}\n→ {call.name} {call.arguments}".split(" ")
        for word in words if self._seconds else ():
            live_output.add(f"{word} ")
            await asyncio.sleep(self._seconds / len(words))
        return Reply(Message("assistant", reply.get("say", ""), (call,), model=self.name))
