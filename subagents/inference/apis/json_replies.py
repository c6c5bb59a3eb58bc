"""Replies that are held to JSON: a thought, and then one call. The agent recovers the call."""

import json
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from itertools import groupby
from typing import Any

from board.messages import Message
from subagents.inference.apis import Json
from subagents.inference.apis.tools import plain_schema
from subagents.messages import Request


def response_format(request: Request) -> Json:
    """The schema is plain, so that any grammar can hold it.

    A small model copies its last call whatever it is told, so a repeated tool is left out.
    """
    turns = [message.calls for message in reversed(request.messages) if message.calls]
    repeated = {call.name for calls in turns[: request.repeated_turns] for call in calls}
    others = [tool for tool in request.prefix.tools if tool["name"] not in repeated]
    schema = {"anyOf": [_call_of(tool) for tool in others or request.prefix.tools]}
    return {"type": "json_schema", "json_schema": {"name": "tool_call", "schema": schema}}


def as_json_turns(history: Iterable[Message]) -> Iterator[Message]:
    """Past calls in the form that the next must take, with their results as the user's messages.

    A template would write the calls in another form, which the server's cache does not hold.
    """
    for is_reply, group in groupby(history, lambda message: message.role == "assistant"):
        messages = list(group)
        if is_reply:
            yield from map(_as_json, messages)
        else:  # some templates need the roles in turn
            text = "\n\n".join(map(_labelled, messages))
            yield Message("user", text, images=tuple(i for each in messages for i in each.images))


def _call_of(tool: Mapping[str, Any]) -> Json:
    properties = {
        # With no place for a thought, a small model wastes its calls on `echo`.
        "thought": {"type": "string"},
        "name": {"type": "string", "enum": [tool["name"]]},
        "arguments": plain_schema({**tool["parameters"], "type": "object"}),
    }
    closed = {"required": list(properties), "additionalProperties": False}
    return {"type": "object", "properties": properties, **closed}


def _as_json(reply: Message) -> Message:
    lines = [
        json.dumps(
            {"thought": "" if number else reply.text, "name": call.name, "arguments": call.values},
            ensure_ascii=False,
        )
        for number, call in enumerate(reply.calls)
    ]
    return replace(reply, text="\n".join(lines) or reply.text, calls=())


def _labelled(message: Message) -> str:
    """A tool's text must not pass for the user's."""
    return f"The tool answered:\n{message.text}" if message.role == "tool" else message.text
