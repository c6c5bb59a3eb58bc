"""The interface to a long-lived process, which may run on another machine."""

from collections.abc import AsyncIterator, Callable, Mapping, Sequence
from contextlib import AbstractAsyncContextManager
from dataclasses import dataclass, field
from typing import Protocol

_MAX_LINE_BYTES = 64 * 1024 * 1024


@dataclass(frozen=True, slots=True)
class ExternalAccess:
    """What an external agent gets that a command does not: the network and a persistent home."""

    # Agents with the same name share a home folder.
    name: str
    # Login files to put in that folder, by relative path.
    files: Mapping[str, bytes] = field(default_factory=dict)


@dataclass(frozen=True, slots=True)
class Program:
    argv: Sequence[str]
    env: Mapping[str, str] = field(default_factory=dict)
    external: ExternalAccess | None = None
    # For a program outside any workspace: its folder, from the checkout's root.
    folder: str = "."


class Pipe(Protocol):
    async def read(self) -> bytes:
        """The next chunk of data, or no bytes at the end of the stream."""

    async def write(self, data: bytes) -> None:
        """The data is dropped if the other end has closed."""

    async def finish_writing(self) -> None: ...


class Process(Pipe, Protocol):
    """`read` and `write` use the process's standard output and input."""

    @property
    def folder(self) -> str:
        """The worktree's path, as the process sees it."""

    @property
    def connect_command(self) -> Sequence[str]:
        """A command that an external agent can run to reach fleet over standard I/O."""

    async def accept(self) -> Pipe:
        """Wait until the agent next runs `caller`, and return that connection."""

    async def wait(self) -> int: ...

    async def stderr_tail(self) -> str:
        """The end of its standard error so far, and the limit that stopped it, if one did."""

    async def login_files(self) -> dict[str, bytes]:
        """The current content of an external agent's login files."""


# The process and its children are stopped when the block ends, even on an error.
Spawn = Callable[[Program], AbstractAsyncContextManager[Process]]


async def lines(pipe: Pipe) -> AsyncIterator[bytes]:
    """Yield the pipe's non-blank lines. An overlong line is yielded in pieces."""
    pending = bytearray()
    while data := await pipe.read():
        *ended, rest = data.split(b"\n")
        for end in ended:
            line, pending = bytes(pending) + end, bytearray()
            if line.strip():
                yield line
        pending += rest
        if len(pending) > _MAX_LINE_BYTES:
            yield bytes(pending)
            pending.clear()
    if pending.strip():
        yield bytes(pending)
