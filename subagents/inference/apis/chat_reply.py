"""Assembles a reply from the chunks of a Chat Completions stream."""

import json
import re
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any

from board.messages import Message, ToolCall
from board.usage import Usage
from subagents.inference.apis import Completion, Json
from subagents.inference.failures import BrokenReply, declined
from subagents.messages import new_call_id
from subagents.reported_usage import checked_usage, token_count

# The key of this API in `Message.provider_data`. What is under it goes back on the message, except
# for these two: the fields of each call by its id, and Mistral's parts of `content`.
CHAT = "chat"
CALLS = "tool_calls"
THINKING_PARTS = "content"

_REASONING_FIELDS = ("reasoning", "reasoning_content")
# Signatures and the like, as Gemini, LiteLLM and GitHub Copilot attach them to a message or a call.
_OPAQUE_FIELDS = ("extra_content", "provider_specific_fields", "reasoning_opaque")
# OpenRouter and LiteLLM stream these kinds of block in pieces, and want them back whole.
_BLOCK_TEXTS = {"reasoning.text": "text", "reasoning.summary": "summary", "thinking": "thinking"}
_FAILED = re.compile("abort|error|insufficient_system_resource|.*MALFORMED_FUNCTION_CALL")


@dataclass
class _PartialCall:
    index: object
    id: str = ""
    name: str = ""
    arguments: str = ""
    attached: Json = field(default_factory=dict)


@dataclass
class ChatReply:
    text: str = ""
    refusal: str = ""
    reasoning: str = ""
    reasoning_field: str = ""
    reasoning_details: list[Json] = field(default_factory=list)
    thinking_blocks: list[Json] = field(default_factory=list)
    # The other fields of Mistral's thinking part. None if the reply has no such part.
    thinking_part: Json | None = None
    attached: Json = field(default_factory=dict)
    calls: list[_PartialCall] = field(default_factory=list)
    finish_reason: str | None = None
    usage: Mapping[str, Any] = field(default_factory=dict)
    timings: Mapping[str, Any] = field(default_factory=dict)

    def add(self, chunk: Mapping[str, Any]) -> str:
        """Returns the chunk's text for the live output."""
        if usage := chunk.get("usage"):
            self.usage, self.timings = _object(usage), _object(chunk.get("timings"))
        shown = []
        for choice in chunk.get("choices") or ():
            delta = choice.get("delta") or {}
            self.finish_reason = choice.get("finish_reason") or self.finish_reason
            self.attached |= _opaque_fields(delta)
            self.refusal += delta.get("refusal") or ""
            shown += [self._add_reasoning(delta), self._add_content(delta.get("content") or "")]
            shown += map(self._add_to_call, delta.get("tool_calls") or ())
        return "".join(shown)

    def build(self) -> Completion:
        if _FAILED.fullmatch(self.finish_reason or ""):
            raise BrokenReply(f"its reply ended with {self.finish_reason!r:.100}")
        if self.refusal:
            raise declined(self.refusal)
        if self.finish_reason == "content_filter":
            raise declined("a content filter stopped its reply")
        for call in self.calls:
            call.id = call.id or new_call_id()
        message = Message(
            "assistant",
            self.text,
            tuple(ToolCall(call.id, call.name, call.arguments) for call in self.calls),
            reasoning=self.reasoning,
            reasoning_field=self.reasoning_field,
            reasoning_details=self.reasoning_details,
            provider_data=self._provider_data(),
        )
        written = _object(self.usage.get("prompt_tokens_details")).get("cache_write_tokens")
        thinking = _object(self.usage.get("completion_tokens_details")).get("reasoning_tokens")
        return Completion(
            message,
            self._usage(),
            token_count(written) or 0,
            cut_off=self.finish_reason in ("length", "model_length"),
            thought=bool(token_count(thinking)),
        )

    def _provider_data(self) -> Json:
        data = dict(self.attached)
        if self.thinking_blocks:
            data["thinking_blocks"] = self.thinking_blocks
        if on_calls := {call.id: call.attached for call in self.calls if call.attached}:
            data[CALLS] = on_calls
        if self.thinking_part is not None:
            thinking = [{"type": "text", "text": self.reasoning}]
            data[THINKING_PARTS] = [{**self.thinking_part, "thinking": thinking}]
        return {CHAT: data} if data else {}

    def _usage(self) -> Usage:
        # Where OpenAI, DeepSeek, Moonshot and llama.cpp report cached tokens, in that order.
        usage = self.usage
        given = (
            _object(usage.get("prompt_tokens_details")).get("cached_tokens"),
            usage.get("prompt_cache_hit_tokens"),
            usage.get("cached_tokens"),
            self.timings.get("cache_n"),
        )
        cached = next((figure for figure in given if figure is not None), None)
        counted = checked_usage(usage.get("prompt_tokens"), cached, usage.get("completion_tokens"))
        # xAI and Gemini count a thought only in the total.
        total = token_count(usage.get("total_tokens")) or 0
        if counted.prompt_tokens and total > (counted.total or 0):
            return replace(counted, completion_tokens=total - counted.prompt_tokens)
        return counted

    def _add_content(self, content: str | list[Json]) -> str:
        if isinstance(content, list):
            return "".join(map(self._add_part, content))
        self.text += content
        return content

    def _add_part(self, part: Json) -> str:
        if part.get("type") != "thinking":
            return self._add_content(part.get("text") or "")
        self.thinking_part = (self.thinking_part or {}) | {k: v for k, v in part.items() if v}
        thought = "".join(each.get("text") or "" for each in part.get("thinking") or ())
        self.reasoning += thought
        return thought

    def _add_reasoning(self, delta: Mapping[str, Any]) -> str:
        _add_blocks(self.reasoning_details, delta.get("reasoning_details"))
        _add_blocks(self.thinking_blocks, delta.get("thinking_blocks"))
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
        call_id = str(piece["id"]) if type(piece.get("id")) in (str, int) else ""
        call = next((each for each in reversed(self.calls) if each.index == index), None)
        # Some servers give every call the same index, or none.
        if call is None or (call.name and function.get("name") and _is_next(call, call_id)):
            self.calls.append(call := _PartialCall(index))
        given = function.get("arguments") or ""
        arguments = given if isinstance(given, str) else json.dumps(given)
        name = "" if call.name else function.get("name") or ""
        call.id = call.id or call_id
        call.name += name
        call.arguments += arguments
        call.attached |= _opaque_fields(piece)
        return f"\n→ {name} {arguments}" if name else arguments


def _add_blocks(blocks: list[Json], pieces: object) -> None:
    """A piece continues the last block if it is of that kind, and the block is not yet signed."""
    for piece in filter(_object, pieces if isinstance(pieces, list) else ()):
        last = blocks[-1] if blocks and not blocks[-1].get("signature") else {}
        key = _BLOCK_TEXTS.get(str(piece.get("type")))
        if key and all(last.get(each) == piece.get(each) for each in ("type", "index")):
            text = (last.get(key) or "") + (piece.get(key) or "")
            last |= {name: value for name, value in piece.items() if value} | {key: text}
        else:
            blocks.append(piece)


def _is_next(call: _PartialCall, call_id: str) -> bool:
    """Whether a piece that names a tool begins the next call. Some servers repeat the name."""
    if call_id or call.id:
        return bool(call_id) and call_id != call.id
    return ToolCall("", "", call.arguments).values is not None


def _opaque_fields(given: Mapping[str, Any]) -> Json:
    return {name: given[name] for name in _OPAQUE_FIELDS if given.get(name)}


def _object(value: object) -> Json:
    return value if isinstance(value, dict) else {}
