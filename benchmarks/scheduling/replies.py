"""A scripted step in the format of the chat API."""

import json
from collections.abc import Mapping, Sequence
from typing import Any

from benchmarks.scheduling.workload import Step

Json = dict[str, Any]

_LETTERS_PER_DELTA = 4  # about a token


def turn_of(messages: Sequence[Json]) -> int:
    """Calls are numbered, because compaction changes the count of messages."""
    calls = [call for message in messages for call in message.get("tool_calls") or ()]
    return int(calls[-1]["id"].removeprefix("turn")) + 1 if calls else 0


def deltas(step: Step, turn: int) -> list[Json]:
    opening = {"index": 0, **_call(step, turn, arguments="")}
    arguments = _pieces(json.dumps(step.arguments))
    return [
        *({"content": piece} for piece in _pieces(step.thought)),
        {"tool_calls": [opening]},
        *({"tool_calls": [{"index": 0, "function": {"arguments": piece}}]} for piece in arguments),
    ]


def events(pending: Sequence[Json]) -> str:
    return "".join(_event({"choices": [{"index": 0, "delta": delta}]}) for delta in pending)


def last_events(usage: Mapping[str, Any]) -> str:
    end = {"choices": [{"index": 0, "delta": {}, "finish_reason": "tool_calls"}]}
    return f"{_event(end)}{_event({'choices': [], 'usage': usage})}data: [DONE]\n\n"


def whole(step: Step, turn: int, usage: Mapping[str, Any]) -> Json:
    call = _call(step, turn, json.dumps(step.arguments))
    message = {"role": "assistant", "content": step.thought, "tool_calls": [call]}
    choice = {"index": 0, "message": message, "finish_reason": "tool_calls"}
    return {"object": "chat.completion", "choices": [choice], "usage": usage}


def _call(step: Step, turn: int, arguments: str) -> Json:
    function = {"name": step.tool, "arguments": arguments}
    return {"id": f"turn{turn:05}", "type": "function", "function": function}


def _pieces(text: str) -> list[str]:
    return [text[at : at + _LETTERS_PER_DELTA] for at in range(0, len(text), _LETTERS_PER_DELTA)]


def _event(chunk: Json) -> str:
    return f"data: {json.dumps(chunk)}\n\n"
