"""Builds the body of a chat completions request."""

from collections.abc import Iterator, Mapping
from typing import Any

from board.messages import Message, ToolCall
from mcp_servers.text import encodable
from subagents.inference import servers
from subagents.inference.endpoint import Endpoint
from subagents.messages import Request

# A request works without these parts. If a server's refusal names one, that part is left out.
OPTIONAL = (
    "strict",
    "reasoning",
    "stream_options",
    "max_tokens",
    "parallel_tool_calls",
    "priority",
)

_TEMPERATURE_WHEN_REPEATING = 0.8
_MIN_REPLY_TOKENS = 256
_MARGIN_DIVISOR = 32  # 1/32 of the window is kept free, in case the estimate is too low


def body(endpoint: Endpoint, request: Request) -> dict[str, Any]:
    system = {"role": "system", "content": request.prefix.system}
    limit = "max_completion_tokens" if "max_tokens" in endpoint.refused else "max_tokens"
    fields = {
        "model": endpoint.model,
        "messages": [system, *(_message(endpoint, message) for message in request.messages)],
        **dict(_tool_fields(endpoint, request)),
        limit: _max_reply_tokens(endpoint, request),
        "temperature": _temperature(endpoint, request),
        # Lower goes first. A card that no other waits for gets 0, the default of other clients.
        "priority": (-request.urgency or None) if endpoint.kind is servers.VLLM else None,
        "stream": True,
        "stream_options": {"include_usage": True},
    }
    sent = {k: v for k, v in fields.items() if v is not None and k not in endpoint.refused}
    return {**sent, **endpoint.extra_body}


def _temperature(endpoint: Endpoint, request: Request) -> float | None:
    """Raised while the agent repeats itself, since greedy decoding cannot break out of a loop."""
    if endpoint.temperature is None or not request.repeating:
        return endpoint.temperature
    return max(endpoint.temperature, _TEMPERATURE_WHEN_REPEATING)


def _tool_fields(endpoint: Endpoint, request: Request) -> Iterator[tuple[str, object]]:
    if not (tools := request.prefix.tools):
        return
    yield "tools", [{"type": "function", "function": _tool(endpoint, tool)} for tool in tools]
    yield "tool_choice", endpoint.tool_choice
    if endpoint.kind is servers.LLAMA_CPP:  # elsewhere it is on by default
        yield "parallel_tool_calls", True


def _tool(endpoint: Endpoint, tool: Mapping[str, Any]) -> Mapping[str, Any]:
    if not endpoint.kind.strict or "strict" in endpoint.refused:
        return tool
    if endpoint.kind is not servers.OPENAI:
        return {**tool, "strict": True}
    closed = _strict_schema(tool["parameters"])
    return {**tool, "parameters": closed, "strict": True} if closed else tool


def _strict_schema(schema: Mapping[str, Any]) -> dict[str, Any] | None:
    """A flat schema in OpenAI's strict form: all keys are required, and optional ones take null."""
    properties = {}
    for name, given in schema["properties"].items():
        inner = given.get("items", given) if isinstance(given, dict) else {}
        if inner.get("type") not in ("string", "integer", "number", "boolean"):
            return None
        optional = name not in schema.get("required", ())
        kept = {key: value for key, value in given.items() if key != "default"}
        properties[name] = {"anyOf": [kept, {"type": "null"}]} if optional else kept
    closed = {"required": list(properties), "additionalProperties": False}
    return {"type": "object", "properties": properties, **closed}


def _max_reply_tokens(endpoint: Endpoint, request: Request) -> int:
    wanted = min(endpoint.max_tokens, request.max_tokens or endpoint.max_tokens)
    if endpoint.window is None:
        return wanted
    left = endpoint.window - request.estimated_tokens - endpoint.window // _MARGIN_DIVISOR
    return min(wanted, max(left, _MIN_REPLY_TOKENS))


def _message(endpoint: Endpoint, message: Message) -> dict[str, Any]:
    turn: dict[str, Any] = {"role": message.role, "content": encodable(message.text)}
    if message.calls:
        turn["tool_calls"] = [_call(call) for call in message.calls]
    if message.call_id:
        turn["tool_call_id"] = message.call_id
    if message.model == endpoint.model and "reasoning" not in endpoint.refused:
        if message.reasoning_field:
            turn[message.reasoning_field] = message.reasoning
        if message.reasoning_details:
            turn["reasoning_details"] = message.reasoning_details
    return turn


def _call(call: ToolCall) -> dict[str, Any]:
    # Servers parse past arguments for their template: one bad call would fail every later request.
    arguments = "{}" if call.values is None else call.arguments
    function = {"name": call.name or "unnamed", "arguments": arguments}
    return {"id": call.id, "type": "function", "function": function}
