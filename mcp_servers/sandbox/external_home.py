"""What a guest has in its sandbox: a home that lasts, and a socket by which it reaches us."""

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

_LARGEST_FILE = 10_000_000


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
    given: Mapping[str, bytes]
    # Holds the socket, and the script that calls it.
    lobby: Path
    calls: asyncio.Queue[SocketPipe] = field(default_factory=asyncio.Queue)

    @classmethod
    @asynccontextmanager
    async def open(cls, home: Path, files: Mapping[str, bytes]) -> AsyncIterator[Self]:
        async with AsyncExitStack() as stack:
            # A socket's path must be short, which rules out fleet's own folders.
            lobby = stack.enter_context(tempfile.TemporaryDirectory(prefix="fleet-"))
            self = cls(home, files, Path(lobby).resolve())

            def accept(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
                stack.callback(writer.close)
                self.calls.put_nowait(SocketPipe(reader, writer))

            stack.callback(self._take_files_back)
            self._furnish()
            stack.callback((await asyncio.start_unix_server(accept, self.lobby / "socket")).close)
            yield self

    @property
    def caller(self) -> list[str]:
        return [*PYTHON, str(self.lobby / "socket_client.py"), str(self.lobby / "socket")]

    @property
    def readable(self) -> list[Path]:
        return [self.lobby, *toolchains.own_python()]

    def files(self) -> dict[str, bytes]:
        found = {}
        for name, path in self._places().items():
            with suppress(OSError):
                facts = path.lstat()
                if stat.S_ISREG(facts.st_mode) and facts.st_size <= _LARGEST_FILE:
                    found[name] = path.read_bytes()
        return found

    def _furnish(self) -> None:
        shutil.copy(script("socket_client.py"), self.lobby)
        self.home.mkdir(parents=True, exist_ok=True, mode=0o700)
        os.utime(self.home)
        self._take_files_back()
        for name, path in self._places().items():
            with suppress(OSError):  # the guest has put something else in its way
                path.parent.mkdir(parents=True, exist_ok=True)
                path.touch(0o600, exist_ok=False)
                path.write_bytes(self.given[name])

    def _take_files_back(self) -> None:
        for path in self._places().values():
            with suppress(OSError):
                path.unlink()

    def _places(self) -> dict[str, Path]:
        """The guest may have planted a link, which must not lead us out of its home."""
        paths = {name: self.home / name for name in self.given}
        return {n: p for n, p in paths.items() if Path(os.path.realpath(p.parent)) == p.parent}
