"""OpenAI's Responses API. Nothing is stored on the server, so each request has every item."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import httpx2
import openai
from openai.types.responses import Response, ResponseStreamEvent

from board.messages import Message, ToolCall
from board.usage import Usage
from subagents.inference import servers
from subagents.inference.apis import Completion, Json, settings
from subagents.inference.apis.history import history_for
from subagents.inference.apis.tools import tools_for
from subagents.inference.endpoint import Endpoint
from subagents.inference.failures import BrokenReply, ServerError, TransientError, declined
from subagents.inference.stream_watch import StreamWatch
from subagents.messages import Request
from subagents.reported_usage import checked_usage, token_count

# The key of this API in `Message.provider_data`, which holds the reply's output items.
RESPONSES = "responses"


class ResponsesApi:
    def __init__(self, http: httpx2.AsyncClient, base_url: str) -> None:
        # `http` replaces the SDK's headers with the config's, and `Replica` does the retrying.
        self._sdk = openai.AsyncOpenAI(
            base_url=base_url, api_key="unused", http_client=http, max_retries=0
        )

    def body(self, endpoint: Endpoint, request: Request) -> Json:
        items = [item for each in history_for(endpoint, request) for item in _items(each, request)]
        effort = settings.reasoning_effort(endpoint, request)
        return {
            "model": endpoint.model,
            "input": [_system(endpoint, request), *items],
            **_tool_fields(endpoint, request),
            "max_output_tokens": settings.max_tokens(endpoint, request),
            "temperature": settings.temperature(endpoint, request),
            "top_p": endpoint.top_p,
            "reasoning": effort and {"effort": effort},
            "store": False,
            "include": ["reasoning.encrypted_content"],
            "prompt_cache_key": request.prefix.digest,
            "priority": request.priority if endpoint.kind is servers.VLLM else None,
        }

    async def stream(
        self, body: Json, headers: Mapping[str, str], watch: StreamWatch
    ) -> Completion:
        try:
            # The SDK would walk every named argument to convert it. `extra_body` is sent as it is.
            async with await self._sdk.responses.create(
                stream=True, extra_body=body, extra_headers=headers
            ) as events:
                return await _read(events, watch)
        except openai.APIStatusError as error:
            raise ServerError.from_response(error.response) from error
        except openai.APIConnectionError as error:
            raise TransientError.from_connection(error.__cause__ or error) from error
        except openai.APIError as error:
            raise ServerError.in_stream(error.body) from error


def _system(endpoint: Endpoint, request: Request) -> Json:
    part: Json = {"type": "input_text", "text": request.prefix.system}
    if settings.marks_cache(endpoint, request):
        part["prompt_cache_breakpoint"] = {"mode": "explicit"}
    return {"type": "message", "role": "system", "content": [part]}


def _tool_fields(endpoint: Endpoint, request: Request) -> Json:
    if not request.prefix.tools:
        return {}
    # In this API a tool is strict unless it says that it is not.
    tools = [{"type": "function", "strict": False, **each} for each in tools_for(endpoint, request)]
    return {
        "tools": tools,
        "tool_choice": "required" if settings.requires_call(endpoint, request) else "auto",
    }


def _items(message: Message, request: Request) -> Iterator[Json]:
    content = _content(message, request)
    if message.role == "tool":
        yield {"type": "function_call_output", "call_id": message.call_id, "output": content}
        return
    stored: list[Json] = message.provider_data.get(RESPONSES, [])
    calls = {call.id: _call(call) for call in message.calls}
    if _is_reply(stored, message):
        # The items keep their ids and their order. Only a call may have been repaired.
        yield from (item | calls.get(item.get("call_id", ""), {}) for item in stored)
        return
    if message.text:
        yield {"type": "message", "role": message.role, "content": content}
    yield from calls.values()


def _content(message: Message, request: Request) -> str | list[Json]:
    images = [
        {"type": "input_image", "image_url": request.data_url(each), "detail": "auto"}
        for each in message.images
    ]
    return [*images, {"type": "input_text", "text": message.text}] if images else message.text


def _is_reply(items: Sequence[Json], message: Message) -> bool:
    """False if calls were recovered from the text, or if the items end in a thought."""
    call_ids = [item["call_id"] for item in items if item["type"] == "function_call"]
    is_whole = bool(items) and items[-1]["type"] != "reasoning"
    return is_whole and call_ids == [call.id for call in message.calls]


def _call(call: ToolCall) -> Json:
    fields = {"call_id": call.id, "name": call.name, "arguments": call.arguments}
    return {"type": "function_call", **fields}


async def _read(events: openai.AsyncStream[ResponseStreamEvent], watch: StreamWatch) -> Completion:
    # Only these copies of the items are sure to have the whole of `encrypted_content`.
    items: list[Json] = []
    async for event in events:
        if event.type == "response.output_item.added":
            if event.item.type == "function_call":
                watch.add(f"\n→ {event.item.name} ")
            watch.is_thinking = event.item.type == "reasoning"
        elif event.type == "response.output_item.done":
            items.append(event.item.to_dict(exclude_none=True, warnings=False))
        elif event.type == "response.completed" or event.type == "response.incomplete":
            return _completion(items, event.response)
        elif event.type == "response.failed":
            raise ServerError.in_stream(event.response.to_dict(warnings=False).get("error"))
        elif event.type == "error":
            raise ServerError.in_stream(event.to_dict(warnings=False))
        elif isinstance(delta := getattr(event, "delta", None), str):
            watch.add(delta)
    raise BrokenReply("its reply broke off")


def _completion(items: list[Json], response: Response) -> Completion:
    reason = response.incomplete_details and response.incomplete_details.reason
    if reason == "content_filter":
        raise declined("a content filter stopped its reply")
    if refusal := _text_of(items, "message", "content", "refusal"):
        raise declined(refusal)
    thought = _text_of(items, "reasoning", "content") or _text_of(items, "reasoning", "summary")
    calls = [item for item in items if item["type"] == "function_call"]
    message = Message(
        "assistant",
        _text_of(items, "message", "content"),
        tuple(ToolCall(each["call_id"], each["name"], each.pop("arguments")) for each in calls),
        reasoning=thought,
        provider_data={RESPONSES: items},
    )
    return Completion(
        message,
        *_usage(response.usage.to_dict(warnings=False) if response.usage else {}),
        cut_off=response.status == "incomplete",
        thought=any(item["type"] == "reasoning" for item in items),
    )


def _text_of(items: Sequence[Json], kind: str, field: str, key: str = "text") -> str:
    parts = (part for item in items if item["type"] == kind for part in item.get(field, ()))
    return "".join(part.get(key, "") for part in parts)


def _usage(usage: Mapping[str, Any]) -> tuple[Usage, int]:
    details = usage.get("input_tokens_details") or {}
    counted = checked_usage(
        usage.get("input_tokens"), details.get("cached_tokens"), usage.get("output_tokens")
    )
    return counted, token_count(details.get("cache_write_tokens")) or 0
