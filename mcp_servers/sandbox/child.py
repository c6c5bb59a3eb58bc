"""A long-lived process on this machine."""

import asyncio
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager
from typing import cast

from board.concurrency import in_background, uninterruptible, with_timeout
from mcp_servers.processes import Pipe
from mcp_servers.sandbox.external_home import ExternalHome
from mcp_servers.sandbox.lifetime import running, signal_to_stop
from mcp_servers.sandbox.limits import LimitedLaunch

_STDERR_TAIL_BYTES = 2000
_EXIT_SECONDS = 2
_WATCH_SECONDS = 1


@asynccontextmanager
async def start(
    limited: LimitedLaunch, external_home: ExternalHome | None = None
) -> AsyncIterator["Child"]:
    async def stop_past_a_limit(pid: int) -> None:
        await limited.watch(pid, child.exited, _WATCH_SECONDS)
        if not child.exited.is_set():
            signal_to_stop(limited.launch, pid)

    child = Child(limited, external_home)
    async with (
        running(limited.launch, child, child.exited) as process,
        in_background(stop_past_a_limit(process.get_pid())),
    ):
        try:
            yield child
        finally:
            # Closing its input asks the process to exit, and gives it time to save its state.
            await child.finish_writing()
            await uninterruptible(with_timeout(_EXIT_SECONDS, child.exited.wait()))


class Child(asyncio.SubprocessProtocol):
    def __init__(self, limited: LimitedLaunch, external_home: ExternalHome | None) -> None:
        self._limited = limited
        self._external_home = external_home
        self._output = asyncio.StreamReader()
        self._stderr_tail = bytearray()
        self.exited = asyncio.Event()
        self._stderr_closed = asyncio.Event()

    @property
    def folder(self) -> str:
        return self._limited.launch.env.get("PWD", "")

    @property
    def connect_command(self) -> Sequence[str]:
        return self._external_home.connect_command if self._external_home else ()

    async def accept(self) -> Pipe:
        assert self._external_home, "only an external agent can connect"
        return await self._external_home.connections.get()

    async def login_files(self) -> dict[str, bytes]:
        return self._external_home.files() if self._external_home else {}

    async def read(self) -> bytes:
        return await self._output.read(1 << 20)

    async def write(self, data: bytes) -> None:
        if not self._input.is_closing():
            self._input.write(data)

    async def finish_writing(self) -> None:
        self._input.close()

    async def wait(self) -> int:
        await self.exited.wait()
        await with_timeout(_EXIT_SECONDS, self._stderr_closed.wait())
        return self._process.get_returncode() or 0

    async def stderr_tail(self) -> str:
        said = self._stderr_tail.decode(errors="replace").strip()
        return f"{said}\n{self._limited.explanation}".strip()

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self._process = cast(asyncio.SubprocessTransport, transport)
        self._input = cast(asyncio.WriteTransport, self._process.get_pipe_transport(0))
        self._output.set_transport(cast(asyncio.Transport, self._process.get_pipe_transport(1)))

    def pipe_data_received(self, fd: int, data: bytes) -> None:
        if fd == 1:
            self._output.feed_data(data)
        else:
            self._stderr_tail = (self._stderr_tail + data)[-_STDERR_TAIL_BYTES:]

    def pipe_connection_lost(self, fd: int, exc: Exception | None) -> None:
        if fd == 1:
            self._output.feed_eof()
        elif fd == 2:
            self._stderr_closed.set()

    def process_exited(self) -> None:
        self.exited.set()
