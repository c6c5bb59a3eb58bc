"""MCP messages over any pipe, one per line. The SDK's transport needs a local process."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress

import anyio
from anyio.streams.memory import MemoryObjectReceiveStream, MemoryObjectSendStream
from mcp.shared.message import SessionMessage
from mcp_types import jsonrpc_message_adapter

from board.concurrency import in_background
from mcp_servers.processes import Pipe, lines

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
                with suppress(ValueError):  # skip lines that are not messages, such as a banner
                    message = jsonrpc_message_adapter.validate_json(line, by_name=False)
                    await incoming_writer.send(SessionMessage(message))

    async def send() -> None:
        with outgoing_reader, incoming_writer:
            async for each in outgoing_reader:
                text = each.message.model_dump_json(by_alias=True, exclude_unset=True)
                await pipe.write(f"{text}\n".encode())

    with incoming_writer, incoming, outgoing, outgoing_reader:
        async with in_background(receive()), in_background(send()):
            yield incoming, outgoing
