"""Passes an agent's requests to the server, and adds up the tokens that the server reports."""

import json
from dataclasses import dataclass, field
from typing import Any

import httpx
from starlette.requests import Request
from starlette.responses import Response

from benchmarks.chat_proxy import copied


@dataclass
class Meter:
    server: httpx.AsyncClient
    # The same limit for every agent, so that one endless reply cannot take an hour.
    reply_tokens: int
    prompt: int = 0
    cached: int = 0
    completion: int = 0
    # Each request with the server's answer, for reading afterwards.
    exchanges: list[dict[str, Any]] = field(default_factory=list)

    async def chat(self, request: Request) -> Response:
        body = await request.json()
        body["max_tokens"] = min(body.get("max_tokens") or self.reply_tokens, self.reply_tokens)
        answer = await self.server.post("/v1/chat/completions", json=body)
        self.exchanges.append({"request": body, "answer": answer.text})
        if answer.is_success:
            usage = _usage(answer.text) if body.get("stream") else answer.json()["usage"]
            self.prompt += usage["prompt_tokens"]
            self.cached += usage["prompt_tokens_details"]["cached_tokens"]
            self.completion += usage["completion_tokens"]
        return copied(answer)


def _usage(stream: str) -> dict[str, Any]:
    events = (line.removeprefix("data: ") for line in stream.split("\n"))
    chunks = [json.loads(event) for event in events if event.startswith("{")]
    return next(chunk["usage"] for chunk in reversed(chunks) if chunk.get("usage"))
