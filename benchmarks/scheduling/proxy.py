"""A proxy that makes any vLLM do a scripted reply's work, and gives the agent that reply.

The server gets the agent's prompt, and decodes as many tokens as the reply has. The stand-in
decodes the reply itself. A real model decodes other tokens, so it computes the reply once more
as part of the next prompt. The floor allows for that.
"""

import json
import re
import secrets
import time
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager
from dataclasses import dataclass, field

import httpx
from starlette.requests import Request
from starlette.responses import JSONResponse, Response, StreamingResponse

from benchmarks.chat_proxy import chat_proxy, copied
from benchmarks.scheduling import replies
from benchmarks.scheduling.replies import Json
from benchmarks.scheduling.server import tokenize
from benchmarks.scheduling.workload import Card, Step
from subagents.inference.http import RANK_HEADER

_TASK = re.compile(r"Task (\d+):")
_TRIAL = Step("Yes.", "ready", {"answer": "yes"})  # a run first tries one tool call


@dataclass
class Exchange:
    card: int | None
    turn: int
    rank: str | None
    tool_seconds: float = 0
    asked: float = field(default_factory=time.monotonic)
    ended: float = 0
    usage: Json = field(default_factory=dict)


class Proxy:
    def __init__(self, server: httpx.AsyncClient, cards: Sequence[Card], path_first: bool) -> None:
        self.exchanges: list[Exchange] = []
        self.openings: dict[int, Json] = {}  # each card's first request
        self._server, self._cards, self._path_first = server, cards, path_first
        self._salt = secrets.token_hex(16)  # a new one is a cold cache
        self._tokens: dict[str, list[int]] = {}

    @asynccontextmanager
    async def listening(self) -> AsyncIterator[int]:
        """Gives the port."""
        for step in (_TRIAL, *(step for card in self._cards for step in card.steps)):
            tokens = await tokenize(self._server, prompt=step.text, add_special_tokens=False)
            self._tokens[step.text] = tokens
        async with chat_proxy(self._server, self._chat) as port:
            yield port

    async def _chat(self, request: Request) -> Response:
        body = await request.json()
        exchange, step = self._look_up(body, request.headers.get(RANK_HEADER))
        answer = await self._ask(body, step, exchange.rank)
        if answer.is_error:
            await answer.aread()
            return copied(answer)
        progress = self._follow(answer, exchange)
        if body.get("stream"):
            return StreamingResponse(
                self._stream(step, exchange, progress), media_type="text/event-stream"
            )
        async for _ in progress:
            pass
        return JSONResponse(replies.whole(step, exchange.turn, exchange.usage))

    def _look_up(self, body: Json, rank: str | None) -> tuple[Exchange, Step]:
        messages = body["messages"]
        if not (task := _TASK.search(json.dumps(messages[:2]))):
            return Exchange(None, 0, rank), _TRIAL
        card, turn = int(task[1]), replies.turn_of(messages)
        if self._path_first:
            messages[0]["content"] = f"Directory: /trees/{card}\n{messages[0]['content']}"
        self.openings.setdefault(card, body)
        step = self._cards[card].steps[turn]
        return Exchange(card, turn, rank, step.tool_seconds), step

    async def _ask(self, body: Json, step: Step, rank: str | None) -> httpx.Response:
        tokens = self._tokens[step.text]
        forced = {
            "max_completion_tokens": len(tokens),
            "ignore_eos": True,
            "vllm_xargs": {"say": tokens},
            "tool_choice": "none",  # no grammar, but the tools stay in the prompt
            "cache_salt": self._salt,
            "stream": True,
            "stream_options": {"include_usage": True, "continuous_usage_stats": True},
        }
        request = self._server.build_request(
            "POST",
            "/v1/chat/completions",
            json=body | forced,
            headers={RANK_HEADER: rank} if rank else {},
        )
        return await self._server.send(request, stream=True)

    async def _follow(self, answer: httpx.Response, exchange: Exchange) -> AsyncIterator[int]:
        """The number of tokens decoded so far."""
        try:
            async for line in answer.aiter_lines():
                if line.startswith("data: {"):
                    exchange.usage = json.loads(line.removeprefix("data: "))["usage"]
                    yield exchange.usage["completion_tokens"]
        finally:
            await answer.aclose()
        exchange.ended = time.monotonic()
        if exchange.card is not None:
            self.exchanges.append(exchange)

    async def _stream(
        self, step: Step, exchange: Exchange, progress: AsyncIterator[int]
    ) -> AsyncIterator[str]:
        """The scripted reply, at the pace of the server's decoding."""
        deltas, sent = replies.deltas(step, exchange.turn), 0
        async for decoded in progress:
            due = len(deltas) * decoded // len(self._tokens[step.text])
            yield replies.events(deltas[sent:due])
            sent = due
        yield replies.events(deltas[sent:]) + replies.last_events(exchange.usage)
