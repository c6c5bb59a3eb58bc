"""Anthropic's Messages API."""

import json
from collections.abc import Iterable, Mapping
from itertools import groupby
from typing import Any

import anthropic
import httpx2
from anthropic.types import RawMessageStreamEvent

from board.messages import Image, Message, ToolCall
from board.usage import Usage
from subagents.inference.apis import Completion, Json, settings
from subagents.inference.apis.cache_marks import CACHE_MARK
from subagents.inference.apis.history import NOTHING, history_for
from subagents.inference.apis.tools import tools_for
from subagents.inference.endpoint import Endpoint
from subagents.inference.failures import BrokenReply, ServerError, TransientError, declined
from subagents.inference.stream_watch import StreamWatch
from subagents.messages import Request
from subagents.reported_usage import checked_usage, token_count

# The key of this API in `Message.provider_data`, which holds the reply's content blocks.
ANTHROPIC = "anthropic"

_THINKING = ("thinking", "redacted_thinking")
_CUT_OFF = ("max_tokens", "model_context_window_exceeded")


class AnthropicApi:
    def __init__(self, http: httpx2.AsyncClient, root: str) -> None:
        # `http` replaces the SDK's headers with the config's, and `Replica` does the retrying.
        self._sdk = anthropic.AsyncAnthropic(
            base_url=root, api_key="unused", http_client=http, max_retries=0, open_telemetry=False
        )

    def body(self, endpoint: Endpoint, request: Request) -> Json:
        system: Json = {"type": "text", "text": request.prefix.system}
        is_cached = settings.marks_cache(endpoint, request)
        return {
            "model": endpoint.model,
            # The tools come before the system text, so this mark ends the shared prefix.
            "system": [system | {"cache_control": CACHE_MARK} if is_cached else system],
            "messages": _turns(history_for(endpoint, request), request),
            # This one marks the last block, for the conversation's next turn.
            "cache_control": CACHE_MARK if is_cached else None,
            **_tool_fields(endpoint, request),
            **_thinking_fields(settings.reasoning_effort(endpoint, request)),
            "max_tokens": settings.max_tokens(endpoint, request) or endpoint.max_tokens,  # required
            "temperature": settings.temperature(endpoint, request),
            "top_p": endpoint.top_p,
        }

    async def stream(
        self, body: Json, headers: Mapping[str, str], watch: StreamWatch
    ) -> Completion:
        try:
            # The SDK would walk every named argument to convert it. `extra_body` replaces them.
            async with await self._sdk.messages.create(
                model="",
                max_tokens=0,
                messages=[],
                stream=True,
                extra_body=body,
                extra_headers=headers,
            ) as events:
                return await _read(events, watch)
        except anthropic.APIStatusError as error:
            if error.response.is_success:
                raise ServerError.in_stream(error.body) from error
            raise ServerError.from_response(error.response) from error
        except anthropic.APIConnectionError as error:
            raise TransientError.from_connection(error.__cause__ or error) from error


def _tool_fields(endpoint: Endpoint, request: Request) -> Json:
    if not request.prefix.tools:
        return {}
    tools = [dict(each) for each in tools_for(endpoint, request)]
    for tool in tools:
        tool["input_schema"] = tool.pop("parameters")
    choice = "any" if settings.requires_call(endpoint, request) else "auto"
    return {"tools": tools, "tool_choice": {"type": choice}}


def _thinking_fields(effort: str | None) -> Json:
    match effort:
        case None:
            return {}
        case "none":
            return {"thinking": {"type": "disabled"}}
        case _:
            level = "low" if effort == "minimal" else effort
            return {"thinking": {"type": "adaptive"}, "output_config": {"effort": level}}


def _turns(messages: Iterable[Message], request: Request) -> list[Json]:
    """Tool results and a person's words all belong to the user's turn."""
    turns = groupby(messages, lambda each: "assistant" if each.role == "assistant" else "user")
    return [
        {"role": role, "content": [block for each in group for block in _blocks(each, request)]}
        for role, group in turns
    ]


def _blocks(message: Message, request: Request) -> list[Json]:
    text = [{"type": "text", "text": message.text}] if message.text.strip() else []
    images = [_image(each, request) for each in message.images]
    if message.role == "tool":
        content = [*text, *images] if images else message.text or NOTHING
        return [{"type": "tool_result", "tool_use_id": message.call_id, "content": content}]
    stored: list[Json] = message.provider_data.get(ANTHROPIC, [])
    if message.follows_rewrite:  # a thought's signature covers everything before it
        stored = [block for block in stored if block["type"] not in _THINKING]
    calls = {call.id: _call(call) for call in message.calls}
    answer = [block for block in stored if block["type"] not in _THINKING]
    if answer and [each["id"] for each in answer if each["type"] == "tool_use"] == list(calls):
        # The blocks keep their order. Only a call's name and arguments may have been repaired.
        return [block | calls.get(block.get("id", ""), {}) for block in stored]
    thoughts = [block for block in stored if block["type"] in _THINKING]
    return [*thoughts, *images, *text, *calls.values()]


def _image(image: Image, request: Request) -> Json:
    source = {"media_type": image.media_type, "data": request.image_data[image]}
    return {"type": "image", "source": {"type": "base64", **source}}


def _call(call: ToolCall) -> Json:
    return {"type": "tool_use", "id": call.id, "name": call.name, "input": call.values}


async def _read(
    events: anthropic.AsyncStream[RawMessageStreamEvent], watch: StreamWatch
) -> Completion:
    # The SDK can assemble a message, but raises on arguments that fleet is able to repair.
    blocks: dict[int, Json] = {}
    usage, ending = Json(), Json()
    async for event in events:
        if event.type == "message_start":
            usage = _fields(event.message.usage)
        elif event.type == "content_block_start":
            block = blocks[event.index] = _fields(event.content_block)
            watch.add(f"\n→ {block['name']} " if block["type"] == "tool_use" else "")
            watch.is_thinking = block["type"] in _THINKING
        elif event.type == "content_block_delta":
            _extend(blocks[event.index], _fields(event.delta), watch)
        elif event.type == "message_delta":
            usage, ending = usage | _fields(event.usage), _fields(event.delta)
        elif event.type == "message_stop":
            return _completion(list(blocks.values()), ending, usage)
    raise BrokenReply("its reply broke off")


def _fields(part: anthropic.BaseModel | None) -> Json:
    return part.to_dict(exclude_none=True, warnings=False) if part else {}


def _extend(block: Json, delta: Json, watch: StreamWatch) -> None:
    for key in delta.keys() & ("text", "thinking", "partial_json", "signature"):
        block[key] = block.get(key, "") + delta[key]
        watch.add("" if key == "signature" else delta[key])


def _completion(blocks: list[Json], ending: Json, usage: Json) -> Completion:
    if (reason := ending.get("stop_reason")) == "refusal":
        raise declined(ending.get("stop_details", {}).get("explanation") or "it gave no reason")
    if reason == "schema_enforcement_failed":
        raise BrokenReply("it could not keep a call to its schema")
    calls = [_take_call(block) for block in blocks if block["type"] == "tool_use"]
    message = Message(
        "assistant",
        "".join(block["text"] for block in blocks if block["type"] == "text"),
        tuple(calls),
        reasoning="".join(block.get("thinking", "") for block in blocks),
        provider_data={ANTHROPIC: list(filter(_is_whole, blocks))},
    )
    return Completion(
        message,
        *_usage(usage),
        cut_off=reason in _CUT_OFF,
        thought=any(block["type"] in _THINKING for block in blocks),
    )


def _take_call(block: Json) -> ToolCall:
    """The arguments move out of the block, so that they are stored once."""
    whole, streamed = block.pop("input", {}), block.pop("partial_json", "")
    return ToolCall(block["id"], block["name"], streamed or json.dumps(whole))


def _is_whole(block: Json) -> bool:
    """The API does not take back an empty text, or a thought that was cut off unsigned."""
    if block["type"] == "text":
        return bool(block["text"].strip())
    return block["type"] != "thinking" or bool(block.get("signature"))


def _usage(usage: Mapping[str, Any]) -> tuple[Usage, int]:
    """This API's `input_tokens` leaves out what was read from the cache or written to it."""
    rest = token_count(usage.get("input_tokens"))
    read = token_count(usage.get("cache_read_input_tokens"))
    written = token_count(usage.get("cache_creation_input_tokens")) or 0
    prompt = None if rest is None else rest + (read or 0) + written
    return checked_usage(prompt, read, usage.get("output_tokens")), written
