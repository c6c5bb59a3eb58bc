"""Carrying a command's connection to a server outside its sandbox."""

import asyncio
from collections.abc import Awaitable, Callable
from contextlib import closing, suppress

Streams = tuple[asyncio.StreamReader, asyncio.StreamWriter]


async def forward(
    connect: Callable[[Streams], Awaitable[Streams | None]],
    reader: asyncio.StreamReader,
    writer: asyncio.StreamWriter,
) -> None:
    """Serve one client. `connect` opens the connection that it leads to, or returns None."""
    with suppress(OSError, asyncio.CancelledError), closing(writer):
        if target := await connect((reader, writer)):
            with closing(target[1]):
                await asyncio.gather(_pump(reader, target[1]), _pump(target[0], writer))


async def to_loopback(port: int, _client: Streams) -> Streams:
    try:
        return await asyncio.open_connection("127.0.0.1", port)
    except OSError:
        return await asyncio.open_connection("::1", port)


async def _pump(source: asyncio.StreamReader, sink: asyncio.StreamWriter) -> None:
    while data := await source.read(1 << 16):
        sink.write(data)
        await sink.drain()
    sink.write_eof()
