"""MCP messages over any pipe, one per line. The SDK's transport needs a local process."""

import json
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress

import anyio
from anyio.streams.memory import MemoryObjectReceiveStream, MemoryObjectSendStream
from mcp.shared.message import SessionMessage
from mcp_types import (
    INTERNAL_ERROR,
    ErrorData,
    JSONRPCError,
    JSONRPCMessage,
    jsonrpc_message_adapter,
)

from board.concurrency import in_background
from mcp_servers.processes import Pipe, lines
from mcp_servers.text import encodable, map_texts

Streams = tuple[
    MemoryObjectReceiveStream[SessionMessage | Exception], MemoryObjectSendStream[SessionMessage]
]


@asynccontextmanager
async def messages_over(pipe: Pipe) -> AsyncIterator[Streams]:
    incoming_writer, incoming = anyio.create_memory_object_stream[SessionMessage | Exception](0)
    outgoing, outgoing_reader = anyio.create_memory_object_stream[SessionMessage](0)

    async def receive() -> None:
        with incoming_writer:
            async for line in lines(pipe):
                if message := _message(line):
                    await incoming_writer.send(SessionMessage(message))

    async def send() -> None:
        with outgoing_reader, incoming_writer:
            async for each in outgoing_reader:
                text = each.message.model_dump_json(by_alias=True, exclude_unset=True)
                await pipe.write(f"{text}\n".encode())

    with incoming_writer, incoming, outgoing, outgoing_reader:
        async with in_background(receive()), in_background(send()):
            yield incoming, outgoing


def _message(line: bytes) -> JSONRPCMessage | None:
    """None for a line that is no message, such as a banner."""
    with suppress(ValueError):
        return jsonrpc_message_adapter.validate_json(line, by_name=False)
    given = None
    with suppress(ValueError, RecursionError):
        # JavaScript's slice() can leave half of a character, which the strict parser refuses.
        given = map_texts(json.loads(line.decode(errors="replace"), strict=False), encodable)
        return jsonrpc_message_adapter.validate_python(given, by_name=False)
    if not (isinstance(given, dict) and "jsonrpc" in given and "method" not in given):
        return None
    # Its call fails now, and does not wait for an answer that will never come.
    error = ErrorData(code=INTERNAL_ERROR, message="The server's answer is not valid MCP.")
    is_answer = isinstance(given.get("id"), int | str)
    return JSONRPCError(jsonrpc="2.0", id=given["id"], error=error) if is_answer else None
