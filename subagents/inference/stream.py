"""Assembles a reply from the chunks of a chat completions stream."""

import json
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import msgspec

from board.messages import Message, ToolCall
from board.usage import Usage
from mcp_servers.text import encodable, map_texts
from subagents.inference.endpoint import Endpoint
from subagents.messages import Reply, new_call_id
from subagents.reported_usage import checked_usage

_REASONING_FIELDS = ("reasoning", "reasoning_content")


@dataclass
class _PartialCall:
    index: object
    id: str = ""
    name: str = ""
    arguments: str = ""

    def build(self) -> ToolCall:
        return ToolCall(self.id or new_call_id(), encodable(self.name), encodable(self.arguments))


@dataclass
class StreamedReply:
    text: str = ""
    reasoning: str = ""
    reasoning_field: str = ""
    reasoning_details: list[Mapping[str, Any]] = field(default_factory=list)
    finish_reason: str | None = None
    usage: Usage = field(default_factory=Usage)
    calls: list[_PartialCall] = field(default_factory=list)

    def add(self, chunk: Mapping[str, Any]) -> str:
        """Returns the chunk's text for the live output."""
        if usage := chunk.get("usage"):
            self.usage = _usage(_object(usage), _object(chunk.get("timings")))
        shown = []
        for choice in chunk.get("choices") or ():
            delta = choice.get("delta") or {}
            text = delta.get("content") or ""
            self.text += text
            self.finish_reason = choice.get("finish_reason") or self.finish_reason
            shown += [self._add_reasoning(delta), text]
            shown += map(self._add_to_call, delta.get("tool_calls") or ())
        return "".join(shown)

    def build(self, endpoint: Endpoint) -> Reply:
        message = Message(
            "assistant",
            encodable(self.text),
            tuple(call.build() for call in self.calls),
            model=str(endpoint.model),
            reasoning=encodable(self.reasoning),
            reasoning_field=self.reasoning_field,
            reasoning_details=self.reasoning_details,
        )
        cost = endpoint.price.of(self.usage) if endpoint.price else None
        return Reply(message, self.usage, cost, cut_off=self.finish_reason == "length")

    def _add_reasoning(self, delta: Mapping[str, Any]) -> str:
        self.reasoning_details += _reasoning_details(delta.get("reasoning_details"))
        # DeepSeek wants the field back even where it was empty.
        given = [name for name in _REASONING_FIELDS if isinstance(delta.get(name), str)]
        if not given:
            return ""
        name = max(given, key=lambda name: len(delta[name]))
        self.reasoning_field = self.reasoning_field if self.reasoning else name
        self.reasoning += delta[name]
        return str(delta[name])

    def _add_to_call(self, piece: Mapping[str, Any]) -> str:
        index, function = piece.get("index"), piece.get("function") or {}
        call_id = _call_id(piece.get("id"))
        call = next((each for each in reversed(self.calls) if each.index == index), None)
        # Some servers give every call the same index, or none.
        if call is None or (call.name and function.get("name") and call_id and call_id != call.id):
            self.calls.append(call := _PartialCall(index))
        given = function.get("arguments") or ""
        arguments = given if isinstance(given, str) else json.dumps(given)
        name = "" if call.name else function.get("name") or ""
        call.id = call.id or call_id
        call.name += name
        call.arguments += arguments
        return f"\n→ {name} {arguments}" if name else arguments


def _usage(usage: Mapping[str, Any], timings: Mapping[str, Any]) -> Usage:
    # Where OpenAI, DeepSeek and llama.cpp report cached tokens, in that order.
    details = _object(usage.get("prompt_tokens_details"))
    given = (
        details.get("cached_tokens"),
        usage.get("prompt_cache_hit_tokens"),
        timings.get("cache_n"),
    )
    cached = next((figure for figure in given if figure is not None), None)
    return checked_usage(usage.get("prompt_tokens"), cached, usage.get("completion_tokens"))


def _call_id(given: object) -> str:
    """Empty if the server gave no usable id. The call then gets a new one."""
    return encodable(str(given)) if type(given) in (str, int) else ""


def _reasoning_details(given: object) -> list[Mapping[str, Any]]:
    """The objects among the details, in a form that can be stored and sent back."""
    details = given if isinstance(given, list) else [given]
    objects = [map_texts(each, encodable) for each in details if isinstance(each, dict)]
    # msgspec writes NaN and infinity, which JSON does not have, as null.
    return list(json.loads(msgspec.json.encode(objects)))


def _object(value: object) -> Mapping[str, Any]:
    return value if isinstance(value, dict) else {}
