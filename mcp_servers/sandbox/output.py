"""Collecting a command's output in bounded space."""

import asyncio
import os
from contextlib import suppress
from pathlib import Path
from typing import cast

KEPT_BYTES = 2_000_000  # at each end of a command's output
MAX_LOG_BYTES = 20_000_000
GAP = " bytes left out …]"
_RECENT_BYTES = 4000


class Output(asyncio.SubprocessProtocol):
    """Keeps the head and the tail of a process's output."""

    def __init__(self) -> None:
        self.closed = asyncio.Event()
        self.pid: int | None = None
        self._head = bytearray()
        self._tail = bytearray()
        self._dropped = 0

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self.pid = cast(asyncio.SubprocessTransport, transport).get_pid()

    def pipe_data_received(self, fd: int, data: bytes) -> None:
        head_space = KEPT_BYTES - len(self._head)
        self._head += data[:head_space]
        self._tail += data[head_space:]
        if (excess := len(self._tail) - KEPT_BYTES) > 0:
            del self._tail[:excess]
            self._dropped += excess

    def connection_lost(self, exc: Exception | None) -> None:
        self.closed.set()

    def text(self) -> str:
        gap = f"\n[… {self._dropped:,}{GAP}\n".encode() if self._dropped else b""
        return (self._head + gap + self._tail).decode(errors="replace").strip("\n")

    def so_far(self) -> str:
        """The last lines, while the process runs. A line that is cut may hide half a secret."""
        if self.closed.is_set():
            return ""
        end = (self._head[-_RECENT_BYTES:] + self._tail[-_RECENT_BYTES:])[-_RECENT_BYTES:]
        text = end.decode(errors="replace")
        return (text.partition("\n")[2] if len(end) == _RECENT_BYTES else text).strip()


class LoggedOutput(Output):
    """Also writes to a file, which is emptied whenever it grows too large."""

    def __init__(self, file: Path) -> None:
        super().__init__()
        # Commands can write to this folder. O_EXCL refuses a link that one has put here.
        file.unlink(missing_ok=True)
        self._handle = os.open(file, os.O_WRONLY | os.O_CREAT | os.O_EXCL | os.O_APPEND, 0o600)

    def pipe_data_received(self, fd: int, data: bytes) -> None:
        super().pipe_data_received(fd, data)
        with suppress(OSError):  # the disk is full
            if os.fstat(self._handle).st_size > MAX_LOG_BYTES:
                os.ftruncate(self._handle, 0)
            os.write(self._handle, data)

    def close(self) -> None:
        handle, self._handle = self._handle, -1
        os.close(handle)
