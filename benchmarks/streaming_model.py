"""A scripted model that streams as vLLM does: all requests in step, and by their `stream_interval`.

It speaks just enough HTTP for fleet, so that it takes little of the CPU that is being measured.
"""

import asyncio
import json
import math
import re
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

WINDOW = 262_144
_CHARS_PER_TOKEN = 4
_ROUTES = {
    "/v1/models": json.dumps(
        {"data": [{"id": "scripted", "owned_by": "vllm", "max_model_len": WINDOW}]}
    ),
    "/metrics": 'vllm:cache_config_info{block_size="16",kv_cache_size_tokens="100000000"} 1\n',
}


@dataclass(frozen=True)
class Turn:
    thought: str
    tool: str
    arguments: Mapping[str, object]


@dataclass(frozen=True)
class Served:
    """One request of a card. The times are `time.time()`."""

    card: int
    asked: float
    answered: float
    prompt_tokens: int
    chunks: int


@dataclass
class StreamingModel:
    # The turns of the card whose title starts with "Task N:", by N.
    scripts: Sequence[Sequence[Turn]]
    seconds_per_token: float
    # If true it ignores `stream_interval`, as other servers do.
    chunk_per_token: bool = False
    # If there is one, each card's last request waits at it.
    last_turn: asyncio.Barrier | None = None
    # How long it thinks before each call but `finish`.
    seconds_per_turn: float = 0
    served: list[Served] = field(default_factory=list)
    _step: asyncio.Event = field(default_factory=asyncio.Event)

    async def keep_stepping(self) -> None:
        while True:
            await asyncio.sleep(self.seconds_per_token)
            self._step.set()
            self._step.clear()

    async def serve(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        with suppress(asyncio.IncompleteReadError, ConnectionError):
            while True:
                head = (await reader.readuntil(b"\r\n\r\n")).decode()
                size = re.search(r"content-length: (\d+)", head, re.IGNORECASE)
                body = await reader.readexactly(int(size[1]) if size else 0)
                if (path := head.split()[1]).endswith("/chat/completions"):
                    await self._complete(body, writer)
                else:
                    writer.write(_whole_response(_ROUTES.get(path)))
        writer.close()

    async def _complete(self, body: bytes, writer: asyncio.StreamWriter) -> None:
        asked, task = time.time(), re.search(rb"Your task: Task (\d+):", body)
        turn = Turn("Yes.", "ready", {"answer": "yes"})
        if task:
            turn = self.scripts[int(task[1])][len(re.findall(rb'"role": ?"assistant"', body))]
        if self.last_turn and turn.tool == "finish":
            await self.last_turn.wait()
        if task and turn.tool != "finish":
            await asyncio.sleep(self.seconds_per_turn)
        interval = None if self.chunk_per_token else re.search(rb'"stream_interval": ?(\d+)', body)
        per_chunk = int(interval[1]) if interval else 1
        prompt_tokens, deltas = len(body) // _CHARS_PER_TOKEN, list(_deltas(turn, per_chunk))
        await self._stream(deltas, prompt_tokens, writer)
        if task:
            self.served.append(Served(int(task[1]), asked, time.time(), prompt_tokens, len(deltas)))

    async def _stream(
        self, deltas: Sequence[tuple[object, int]], prompt_tokens: int, writer: asyncio.StreamWriter
    ) -> None:
        writer.write(b"HTTP/1.1 200 OK\r\ncontent-type: text/event-stream\r\n")
        writer.write(b"transfer-encoding: chunked\r\n\r\n")
        for number, (delta, tokens) in enumerate(deltas, 1):
            for _ in range(tokens):
                await self._step.wait()
            reason = "tool_calls" if number == len(deltas) else None
            choice = {"index": 0, "delta": delta, "logprobs": None, "finish_reason": reason}
            writer.write(_event(_chunk(choices=[choice])))
        usage: dict[str, object] = {
            "prompt_tokens": prompt_tokens,
            "completion_tokens": sum(tokens for _, tokens in deltas),
        }
        usage["prompt_tokens_details"] = {"cached_tokens": prompt_tokens * 9 // 10}
        writer.write(_event(_chunk(choices=[], usage=usage)) + _event("[DONE]") + b"0\r\n\r\n")


def _deltas(turn: Turn, per_chunk: int) -> Iterator[tuple[object, int]]:
    """Each with its tokens. A token is a word of the thought, or three characters of the call."""
    for piece in re.findall(rf"(?:\S+ ?){{1,{per_chunk}}}", turn.thought):
        yield {"reasoning": piece}, len(piece.split())
    call = {"index": 0, "id": f"call-{time.time_ns()}", "function": {"name": turn.tool}}
    yield {"tool_calls": [call]}, math.ceil(len(turn.tool) / 3)
    for piece in re.findall(f".{{1,{3 * per_chunk}}}", json.dumps(turn.arguments)):
        more = {"index": 0, "function": {"arguments": piece}}
        yield {"tool_calls": [more]}, math.ceil(len(piece) / 3)


def _chunk(**fields: Any) -> str:
    fixed = {"id": "chatcmpl-0123456789abcdef", "object": "chat.completion.chunk"}
    return json.dumps({**fixed, "created": int(time.time()), "model": "scripted", **fields})


def _event(data: str) -> bytes:
    line = f"data: {data}\n\n".encode()
    return b"%x\r\n%b\r\n" % (len(line), line)


def _whole_response(text: str | None) -> bytes:
    status, body = ("404 Not Found", "{}") if text is None else ("200 OK", text)
    return f"HTTP/1.1 {status}\r\ncontent-length: {len(body)}\r\n\r\n{body}".encode()
