"""Lets a program in a network namespace of its own reach one port outside, by a Unix socket.

Inside, it runs as `python -m benchmarks.scheduling.relay SOCKET PORT COMMAND...`.
"""

import asyncio
import sys
import tempfile
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, closing
from functools import partial
from pathlib import Path

from mcp_servers.sandbox.forwarding import forward, to_loopback

_ROOT = Path(__file__).resolve().parents[2]


@asynccontextmanager
async def offering(port: int) -> AsyncIterator[list[str]]:
    """Gives the words to put before the command, inside the namespace."""
    with tempfile.TemporaryDirectory(prefix="fleet-") as folder:
        path = f"{folder}/socket"
        onward = partial(forward, partial(to_loopback, port))
        with closing(await asyncio.start_unix_server(onward, path)):
            yield ["env", f"PYTHONPATH={_ROOT}", sys.executable, "-m", __name__, path, str(port)]


async def _inside(path: str, port: str, *argv: str) -> int:
    outward = partial(forward, lambda _: asyncio.open_unix_connection(path))
    with closing(await asyncio.start_server(outward, "127.0.0.1", int(port))):
        command = await asyncio.create_subprocess_exec("env", "-u", "PYTHONPATH", *argv)
        return await command.wait()


if __name__ == "__main__":
    sys.exit(asyncio.run(_inside(*sys.argv[1:])))
