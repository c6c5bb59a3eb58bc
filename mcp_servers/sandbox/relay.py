"""Forwards chosen loopback ports into a sandbox that has its own network namespace.

Outside, `offering` connects a Unix socket to each port. Inside, this file runs as

    python relay.py PORT,PORT COMMAND...

and connects each port to the socket in this file's folder that is named after the port.
"""

import asyncio
import os
import signal
import socket
import sys
import tempfile
from collections.abc import AsyncIterator, Awaitable, Callable, Iterable
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from functools import partial
from pathlib import Path

_Streams = tuple[asyncio.StreamReader, asyncio.StreamWriter]


@asynccontextmanager
async def offering(ports: Iterable[int]) -> AsyncIterator[dict[int, Path]]:
    """A Unix socket for each port, for as long as the block lasts."""
    async with AsyncExitStack() as stack:
        sockets = {}
        for port in set(ports):
            # A socket's path must be short, which rules out fleet's own folders.
            folder = stack.enter_context(tempfile.TemporaryDirectory(prefix="fleet-"))
            sockets[port] = Path(folder, str(port))
            onward = partial(_forward, partial(_connect_loopback, port))
            stack.callback((await asyncio.start_unix_server(onward, sockets[port])).close)
        yield dict(sorted(sockets.items()))


async def _connect_loopback(port: int) -> _Streams:
    try:
        return await asyncio.open_connection("127.0.0.1", port)
    except OSError:
        return await asyncio.open_connection("::1", port)


async def _forward(
    connect: Callable[[], Awaitable[_Streams]],
    reader: asyncio.StreamReader,
    writer: asyncio.StreamWriter,
) -> None:
    with suppress(OSError, asyncio.CancelledError):
        async with AsyncExitStack() as stack:
            stack.callback(writer.close)
            target_reader, target_writer = await connect()
            stack.callback(target_writer.close)
            await asyncio.gather(_pump(reader, target_writer), _pump(target_reader, writer))


async def _pump(source: asyncio.StreamReader, sink: asyncio.StreamWriter) -> None:
    while data := await source.read(1 << 16):
        sink.write(data)
        await sink.drain()
    sink.write_eof()


async def _serve_inside(listeners: dict[str, socket.socket]) -> None:
    for port, listener in listeners.items():
        outward = partial(asyncio.open_unix_connection, Path(__file__).with_name(port))
        await asyncio.start_server(partial(_forward, outward), sock=listener)
    await asyncio.Event().wait()


def main(ports: str, argv: list[str]) -> None:
    # Listening before the fork means that the command never finds a port closed.
    listeners = {port: socket.create_server(("127.0.0.1", int(port))) for port in ports.split(",")}
    if os.fork() == 0:
        asyncio.run(_serve_inside(listeners))
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)
    os.execvp(argv[0], argv)


if __name__ == "__main__":
    main(sys.argv[1], sys.argv[2:])
