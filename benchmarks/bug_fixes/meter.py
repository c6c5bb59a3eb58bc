"""Passes an agent's requests to llama.cpp, and adds up the tokens that it reports."""

import asyncio
import json
from collections.abc import AsyncIterator
from dataclasses import dataclass, field
from typing import Any

import httpx
from starlette.requests import Request
from starlette.responses import JSONResponse, Response, StreamingResponse


@dataclass
class Exchange:
    request: dict[str, Any]
    answer: str = ""

    def count(self, name: str) -> int:
        """The last figure that the answer gives. An agent may hang up before it ends."""
        for line in reversed(self.answer.split("\n")):
            if '"timings"' in line:
                return int(json.loads(line.removeprefix("data: "))["timings"][name])
        return 0


@dataclass
class Reading:
    """What one task used."""

    exchanges: list[Exchange] = field(default_factory=list)
    # Set when the agent asks for more after its budget is spent.
    over_budget: asyncio.Event = field(default_factory=asyncio.Event)

    @property
    def uncached(self) -> int:
        return sum(each.count("prompt_n") for each in self.exchanges)

    @property
    def completion(self) -> int:
        return sum(each.count("predicted_n") for each in self.exchanges)


@dataclass
class Meter:
    server: httpx.AsyncClient
    # The most completion tokens for a task, so that one endless task cannot take hours.
    budget: int
    reading: Reading = field(default_factory=Reading)
    _prefixes: set[str] = field(default_factory=set)

    async def chat(self, request: Request) -> Response:
        reading, body = self.reading, await request.json()
        if (left := self.budget - reading.completion) <= 0:
            reading.over_budget.set()
            return JSONResponse({"error": {"message": "The task's budget is spent."}}, 400)
        body |= {"max_tokens": min(body.get("max_tokens") or left, left), "timings_per_token": True}
        prefix = json.dumps(body["messages"][0])
        body["cache_prompt"] = prefix in self._prefixes  # not from an earlier run's cache
        self._prefixes.add(prefix)
        reading.exchanges.append(exchange := Exchange(body))
        sent = self.server.build_request("POST", "/v1/chat/completions", json=body)
        answer = await self.server.send(sent, stream=True)
        kind = answer.headers.get("content-type")
        return StreamingResponse(_recorded(answer, exchange), answer.status_code, media_type=kind)


async def _recorded(answer: httpx.Response, exchange: Exchange) -> AsyncIterator[str]:
    text = ""
    try:
        async for piece in answer.aiter_text():
            text += piece
            exchange.answer = text[: text.rfind("\n") + 1]  # whole lines, in case this is the last
            yield piece
        exchange.answer = text
    finally:
        await answer.aclose()
