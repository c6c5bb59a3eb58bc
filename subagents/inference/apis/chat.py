"""The Chat Completions API, which nearly every server offers."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from itertools import groupby
from typing import Any

import httpx2
import msgspec

from board.messages import Message, ToolCall
from subagents.inference import servers
from subagents.inference.adjustments import Adjustment
from subagents.inference.apis import Completion, Json, json_replies, settings
from subagents.inference.apis.cache_marks import with_cache_marks
from subagents.inference.apis.chat_reply import CALLS, CHAT, THINKING_PARTS, ChatReply
from subagents.inference.apis.history import history_for
from subagents.inference.apis.tools import tools_for
from subagents.inference.endpoint import Endpoint
from subagents.inference.failures import BrokenReply, ServerError
from subagents.inference.forcing import Forcing
from subagents.inference.stream_watch import StreamWatch
from subagents.messages import Request
from subagents.repetition import is_looping

# Google's documented value for a call that Gemini did not make itself.
_NO_SIGNATURE = {"google": {"thought_signature": "skip_thought_signature_validator"}}
# Each chunk costs CPU time at both ends, and no one can read faster than this.
_TOKENS_PER_CHUNK = 16


@dataclass(frozen=True)
class ChatApi:
    http: httpx2.AsyncClient
    base_url: str

    def body(self, endpoint: Endpoint, request: Request) -> Json:
        system = {"role": "system", "content": request.prefix.system}
        messages = [system, *_messages(endpoint, request)]
        if endpoint.needs_cache_marks and settings.marks_cache(endpoint, request):
            messages = with_cache_marks(messages)
        is_renamed = Adjustment.MAX_COMPLETION_TOKENS in endpoint.adjustments
        limit = settings.max_tokens(endpoint, request)
        return {
            "model": endpoint.model,
            "messages": messages,
            **_tool_fields(endpoint, request),
            "max_completion_tokens" if is_renamed else "max_tokens": limit,
            "temperature": settings.temperature(endpoint, request),
            "top_p": endpoint.top_p,
            "reasoning_effort": settings.reasoning_effort(endpoint, request),
            "stream": True,
            "stream_options": {"include_usage": True},
            # This keeps all cards with one provider, whose cache holds their prefix.
            "session_id": request.prefix.digest if endpoint.kind is servers.OPENROUTER else None,
            **(_vllm_fields(endpoint, request, limit) if endpoint.kind is servers.VLLM else {}),
        }

    async def stream(
        self, body: Json, headers: Mapping[str, str], watch: StreamWatch
    ) -> Completion:
        url, content = f"{self.base_url}/chat/completions", msgspec.json.encode(body)
        headers = {**headers, "Content-Type": "application/json"}
        async with self.http.stream("POST", url, content=content, headers=headers) as sent:
            if not sent.is_success:
                await sent.aread()
                raise ServerError.from_response(sent)
            return await _read(sent, watch)


async def _read(response: httpx2.Response, watch: StreamWatch) -> Completion:
    reply, ended = ChatReply(), False
    async for event in httpx2.EventSource(response, max_event_size=None):
        ended = ended or event.data == "[DONE]"
        if event.data and not ended:
            chunk: Any = event.json()
            if error := chunk.get("error"):
                raise ServerError.in_stream(error)
            watch.add(reply.add(chunk))
            if not (reply.calls or reply.finish_reason) and is_looping(reply.text):
                # The server stops when the connection closes.
                return replace(reply.build(), cut_off=True)
    if not (ended or reply.finish_reason):
        raise BrokenReply("its reply broke off")
    return reply.build()


def _tool_fields(endpoint: Endpoint, request: Request) -> Json:
    if not request.prefix.tools:
        return {}
    is_json = settings.forcing(endpoint, request) is Forcing.JSON_REPLY
    return {
        "response_format": json_replies.response_format(request) if is_json else None,
        "tools": [{"type": "function", "function": each} for each in tools_for(endpoint, request)],
        "tool_choice": "required" if settings.requires_call(endpoint, request) else "auto",
        # Other servers have this on by default.
        "parallel_tool_calls": endpoint.kind is servers.LLAMA_CPP or None,
    }


def _vllm_fields(endpoint: Endpoint, request: Request, limit: int | None) -> Json:
    is_brief = settings.must_think_briefly(endpoint, request)
    return {
        "priority": request.priority,
        "stream_interval": _TOKENS_PER_CHUNK,
        # Many templates ignore the effort, but vLLM itself ends a thought at this budget.
        "thinking_token_budget": limit // 4 if is_brief and limit else None,
    }


def _messages(endpoint: Endpoint, request: Request) -> Iterator[Json]:
    """Only a user message may hold images, so those of a turn's results follow the last result."""
    history = history_for(endpoint, request)
    if settings.usual_forcing(endpoint) is Forcing.JSON_REPLY:
        history = json_replies.as_json_turns(history)
    for role, group in groupby(history, lambda message: message.role):
        messages = list(group)
        turns = [_message(endpoint, each) for each in messages]
        if images := [image for each in messages for image in each.images]:
            if role == "tool":
                turns.append({"role": "user", "content": " ".join(map(str, images))})
            urls = [
                {"type": "image_url", "image_url": {"url": request.data_url(i)}} for i in images
            ]
            turn = turns[-1 if role == "tool" else 0]
            turn["content"] = [*urls, {"type": "text", "text": turn["content"]}]
        yield from turns


def _message(endpoint: Endpoint, message: Message) -> Json:
    turn: Json = {"role": message.role, "content": message.text}
    if message.call_id:
        turn["tool_call_id"] = message.call_id
    if message.role != "assistant":
        return turn
    attached = dict(message.provider_data.get(CHAT, {}))
    on_calls, parts = attached.pop(CALLS, {}), attached.pop(THINKING_PARTS, [])
    if message.calls:
        turn["tool_calls"] = [_call(call) | on_calls.get(call.id, {}) for call in message.calls]
        if Adjustment.FILL_SIGNATURES in endpoint.adjustments:
            turn["tool_calls"][0].setdefault("extra_content", _NO_SIGNATURE)
    if Adjustment.NO_REASONING not in endpoint.adjustments:
        turn |= _reasoning(message, parts)
    if Adjustment.FILL_REASONING in endpoint.adjustments:
        turn["reasoning_content"] = message.reasoning or " "
    return turn | attached


def _reasoning(message: Message, parts: list[Json]) -> Json:
    """The reply's reasoning, in the form that it came in."""
    fields: Json = {}
    if message.reasoning_field:
        fields[message.reasoning_field] = message.reasoning
    if message.reasoning_details:
        fields["reasoning_details"] = message.reasoning_details
    if parts:
        text = [{"type": "text", "text": message.text}] if message.text else []
        fields["content"] = [*parts, *text]
    return fields


def _call(call: ToolCall) -> Json:
    function = {"name": call.name, "arguments": call.arguments}
    return {"id": call.id, "type": "function", "function": function}
