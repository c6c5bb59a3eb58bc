"""A long-lived process, as seen by one who may be on another machine."""

from collections.abc import AsyncIterator, Callable, Mapping, Sequence
from contextlib import AbstractAsyncContextManager
from dataclasses import dataclass, field
from typing import Protocol

_LONGEST_LINE = 64 * 1024 * 1024


@dataclass(frozen=True, slots=True)
class ExternalAccess:
    """What an outside agent gets beyond a command's cell: the network, and a home that lasts."""

    # Guests of one name have one home folder.
    name: str
    # Files for that folder, by their paths in it.
    files: Mapping[str, bytes] = field(default_factory=dict)


@dataclass(frozen=True, slots=True)
class Program:
    argv: Sequence[str]
    env: Mapping[str, str] = field(default_factory=dict)
    external: ExternalAccess | None = None


class Pipe(Protocol):
    async def read(self) -> bytes:
        """Whatever comes next, and no bytes at the end."""

    async def write(self, data: bytes) -> None:
        """What no one is left to read is dropped."""

    async def finish_writing(self) -> None: ...


class Process(Pipe, Protocol):
    """As a pipe, it is the process's standard output and input."""

    @property
    def folder(self) -> str:
        """Where it sees the worktree."""

    @property
    def caller(self) -> Sequence[str]:
        """A command that a guest can start, to talk to us over that command's input and output."""

    async def answer(self) -> Pipe:
        """Wait for the next `caller`."""

    async def wait(self) -> int: ...

    async def stderr_tail(self) -> str:
        """The end of its standard error so far."""

    async def login_files(self) -> dict[str, bytes]:
        """A guest's files, as they are now."""


# However the block ends, nothing of the process is left.
Spawn = Callable[[Program], AbstractAsyncContextManager[Process]]


async def lines(pipe: Pipe) -> AsyncIterator[bytes]:
    """Those that are not blank. One that never ends comes in pieces."""
    start = bytearray()
    while data := await pipe.read():
        *ended, rest = data.split(b"\n")
        for end in ended:
            line, start = bytes(start) + end, bytearray()
            if line.strip():
                yield line
        start += rest
        if len(start) > _LONGEST_LINE:
            yield bytes(start)
            start.clear()
    if start.strip():
        yield bytes(start)
