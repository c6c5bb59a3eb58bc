"""An external agent's persistent home folder, and the socket by which it reaches fleet."""

import asyncio
import os
import shutil
import stat
import tempfile
from collections.abc import AsyncIterator, Mapping
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Self

from mcp_servers.sandbox import toolchains
from mcp_servers.sandbox.spec import PYTHON, script

_MAX_FILE_BYTES = 10_000_000


@dataclass(frozen=True)
class SocketPipe:
    reader: asyncio.StreamReader
    writer: asyncio.StreamWriter

    async def read(self) -> bytes:
        with suppress(OSError):
            return await self.reader.read(1 << 20)
        return b""

    async def write(self, data: bytes) -> None:
        if not self.writer.is_closing():
            self.writer.write(data)

    async def finish_writing(self) -> None:
        self.writer.close()


@dataclass(frozen=True)
class ExternalHome:
    home: Path
    login_files: Mapping[str, bytes]
    # Holds the socket, and the script that connects to it.
    socket_folder: Path
    connections: asyncio.Queue[SocketPipe] = field(default_factory=asyncio.Queue)

    @classmethod
    @asynccontextmanager
    async def open(cls, home: Path, files: Mapping[str, bytes]) -> AsyncIterator[Self]:
        async with AsyncExitStack() as stack:
            # A socket's path must be short, which rules out fleet's own folders.
            socket_folder = stack.enter_context(tempfile.TemporaryDirectory(prefix="fleet-"))
            self = cls(home, files, Path(socket_folder).resolve())

            def accept(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
                stack.callback(writer.close)
                self.connections.put_nowait(SocketPipe(reader, writer))

            stack.callback(self._remove_login_files)
            self._populate()
            stack.callback(
                (await asyncio.start_unix_server(accept, self.socket_folder / "socket")).close
            )
            yield self

    @property
    def connect_command(self) -> list[str]:
        return [
            *PYTHON,
            str(self.socket_folder / "socket_client.py"),
            str(self.socket_folder / "socket"),
        ]

    @property
    def readable(self) -> list[Path]:
        return [self.socket_folder, *toolchains.own_python()]

    def files(self) -> dict[str, bytes]:
        found = {}
        for name, path in self._login_paths().items():
            with suppress(OSError):
                status = path.lstat()
                if stat.S_ISREG(status.st_mode) and status.st_size <= _MAX_FILE_BYTES:
                    found[name] = path.read_bytes()
        return found

    def _populate(self) -> None:
        shutil.copy(script("socket_client.py"), self.socket_folder)
        self.home.mkdir(parents=True, exist_ok=True, mode=0o700)
        os.utime(self.home)
        self._remove_login_files()
        for name, path in self._login_paths().items():
            with suppress(OSError):  # the agent has put something else at this path
                path.parent.mkdir(parents=True, exist_ok=True)
                if content := self.login_files[name]:
                    path.touch(0o600, exist_ok=False)
                    path.write_bytes(content)

    def _remove_login_files(self) -> None:
        for path in self._login_paths().values():
            with suppress(OSError):
                path.unlink()

    def _login_paths(self) -> dict[str, Path]:
        """Skips paths behind a symlink, which the agent could point out of its home."""
        paths = {name: self.home / name for name in self.login_files}
        return {n: p for n, p in paths.items() if Path(os.path.realpath(p.parent)) == p.parent}
