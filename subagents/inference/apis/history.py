"""A conversation's messages, in a form that any server takes. Another model may have begun it."""

import hashlib
from collections.abc import Iterator, Sequence
from dataclasses import replace

from board.messages import Image, Message, ToolCall
from mcp_servers.text import encodable
from subagents import prompt
from subagents.inference.adjustments import Adjustment
from subagents.inference.endpoint import Endpoint
from subagents.messages import CALL_ID_CHARS, Request

# Servers refuse an empty message. It cannot be left out, since some templates need roles in turn.
NOTHING = "(nothing)"


def history_for(endpoint: Endpoint, request: Request) -> Iterator[Message]:
    """What a provider attached to a reply goes back only to the model that gave it."""
    ids: dict[str, str] = {}
    for position, message in enumerate(request.messages):
        if message.role == "assistant":
            is_own = (
                message.model == endpoint.model
                and Adjustment.PLAIN_HISTORY not in endpoint.adjustments
            )
            reply = _well_formed(message if is_own else _portable(message, position))
            ids = {old.id: new.id for old, new in zip(message.calls, reply.calls, strict=True)}
            yield reply
        else:
            call_id = ids.get(message.call_id, message.call_id)
            sent = Message(message.role, encodable(message.text), call_id=call_id)
            yield _with_images(sent, message.images, endpoint, request)


def _with_images(
    message: Message, images: Sequence[Image], endpoint: Endpoint, request: Request
) -> Message:
    if not images:
        return message
    if not endpoint.takes_images:
        return replace(message, text=f"{message.text}\n{prompt.text('no_images')}")
    return replace(message, images=tuple(i for i in images if i in request.image_data))


def _portable(reply: Message, position: int) -> Message:
    """The reply's text and calls alone. Each provider has rules of its own for ids."""
    calls = (replace(call, id=_portable_id(call.id, position)) for call in reply.calls)
    return Message("assistant", reply.text, tuple(calls))


def _portable_id(call_id: str, position: int) -> str:
    return hashlib.sha256(f"{position} {call_id}".encode()).hexdigest()[:CALL_ID_CHARS]


def _well_formed(reply: Message) -> Message:
    """Servers parse past calls for their template, so one bad call would fail every request."""
    if not reply.calls:
        return reply if reply.text.strip() else replace(reply, text=NOTHING)
    if all(call.name and call.values is not None for call in reply.calls):
        return reply
    return replace(reply, calls=tuple(map(_readable, reply.calls)))


def _readable(call: ToolCall) -> ToolCall:
    arguments = "{}" if call.values is None else call.arguments
    return ToolCall(call.id, call.name or "unnamed", arguments)
