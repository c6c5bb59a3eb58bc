"""Looks up refs and objects. A run does that all the time, so one git process answers many."""

import asyncio
import os
import re
import select
import threading
from collections.abc import Iterable
from contextlib import suppress
from typing import Any, NamedTuple

from fleet.git.command import Git

_COMMAND = ("cat-file", "--batch-check=%(objectname) %(objectsize)")
_FOUND = re.compile(r"([0-9a-f]{40,}) (\d+)\n?")
# Git reads a ref anew each time, but holds on to packs that the user's `git gc` has deleted.
_LIFETIME_SECONDS = 1


class Object(NamedTuple):
    id: str
    size: int


class Objects:
    def __init__(self, git: Git) -> None:
        self._git = git
        self._lock = threading.Lock()
        self._process: Any = None

    async def ids(self, names: Iterable[str]) -> list[str | None]:
        return [found.id if found else None for found in await self.find(names)]

    async def sizes(self, names: Iterable[str]) -> list[int | None]:
        return [found.size if found else None for found in await self.find(names)]

    async def find(self, names: Iterable[str]) -> list[Object | None]:
        """What each name stands for, or None if git does not have it."""
        if not (asked := os.fsencode("".join(name.replace("\n", " ") + "\n" for name in names))):
            return []
        # More could fill both pipes. A process of their own also says why git has failed.
        lines = await asyncio.to_thread(self._ask, asked) if len(asked) <= select.PIPE_BUF else None
        lines = lines or (await self._git(*_COMMAND, stdin=asked)).split("\n")
        return [each and Object(each[1], int(each[2])) for each in map(_FOUND.fullmatch, lines)]

    def close(self) -> None:
        """End the process. The next lookup starts another."""
        with self._lock:
            if process := self._process:
                self._process = None
                with suppress(BrokenPipeError), process.proc:
                    process.proc.kill()

    def _ask(self, asked: bytes) -> list[str] | None:
        """None if git has ended."""
        with self._lock, suppress(BrokenPipeError):
            child = (self._process or self._start()).proc
            child.stdin.write(asked)
            child.stdin.flush()
            lines = [os.fsdecode(child.stdout.readline()) for _ in range(asked.count(b"\n"))]
            return lines if all(lines) else None
        return None

    def _start(self) -> Any:
        self._process = self._git.start(_COMMAND)
        self._process.proc.stderr.close()  # so that it ends at a complaint, and never blocks on one
        ending = threading.Timer(_LIFETIME_SECONDS, self.close)
        ending.daemon = True
        ending.start()
        return self._process
