"""Running git, through GitPython's command layer. Its object layer is not safe in threads."""

import asyncio
import io
import os
import re
import shutil
import signal
import subprocess
from collections.abc import Iterable, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import nullcontext
from dataclasses import dataclass, field, replace
from functools import cache
from pathlib import Path
from typing import IO, Any, Self

from board.concurrency import uninterruptible
from board.errors import EnvironmentProblem
from board.store.disk import NO_ROOM, is_full
from board.store.failures import DiskFull
from fleet.git import flushing

MIN_VERSION = (2, 38)  # for `merge-tree --write-tree`

_SETTINGS = {
    **flushing.SETTINGS,
    "core.hooksPath": os.devnull,
    "core.fsmonitor": "false",
    "core.quotePath": "false",
    "core.safecrlf": "false",
    # The user's own git may hold a lock at any time, so wait for it.
    "core.filesRefLockTimeout": "5000",
    "core.packedRefsTimeout": "5000",
    "gc.auto": "0",
    "maintenance.auto": "false",
    "submodule.recurse": "false",
    "grep.patternType": "basic",
    "log.showSignature": "false",
}
_NO_PROMPTS = {"GIT_TERMINAL_PROMPT": "0", "GCM_INTERACTIVE": "never"}
# Fleet reads some of git's messages, so they must not be translated.
_ENV = {"GIT_OPTIONAL_LOCKS": "0", "LANGUAGE": "en"}
# For the index, a ref or a file that it checks out, git does not say why a write failed.
_FAILED_WRITE = re.compile(
    "|".join(f"^.*{os.strerror(number)}.*" for number in NO_ROOM)
    + r"|^(error|fatal): .*(Out of diskspace|[Uu]nable to write (new.index file|file [^:\n]+$)"
    r"|couldn't write '.*'$)",
    re.MULTILINE,
)


class GitError(EnvironmentProblem):
    """Git failed, or the repository is not as fleet left it."""


@dataclass(frozen=True, slots=True)
class GitOutput:
    status: int
    text: str
    error: str

    @classmethod
    def of(cls, status: int, text: bytes, error: bytes) -> Self:
        return cls(
            status, os.fsdecode(text).removesuffix("\n"), error.decode(errors="replace").strip()
        )

    @property
    def ok(self) -> bool:
        return self.status == 0


@dataclass(frozen=True)
class Git:
    folder: Path
    env: Mapping[str, str] = field(default_factory=dict)
    settings: Mapping[str, str] = field(default_factory=dict)
    # Whether git may use the terminal to ask for a passphrase. If it may, Ctrl-C reaches it too.
    terminal: bool = False
    # Set for a repository whose refs the board relies on.
    flusher: flushing.Flusher | None = None

    def with_env(self, **env: str) -> Self:
        return replace(self, env={**self.env, **env})

    async def __call__(self, *args: str, stdin: str | bytes = "") -> str:
        output = await self.try_run(*args, stdin=stdin)
        if not output.ok:
            raise GitError(f"`git {args[0]}` failed in {self.folder}:\n{output.error}")
        return output.text

    async def fields(self, *args: str) -> list[str]:
        """The output of a command that was given `-z`."""
        return (await self(*args)).split("\0")[:-1]

    async def blob(self, name: str) -> bytes:
        """Its exact content, with its last newline. `name` is a hash, or `TREE:PATH`."""
        await self.copy_output(content := io.BytesIO(), "cat-file", "blob", name)
        return content.getvalue()

    async def copy_output(self, file: IO[bytes], *args: str) -> None:
        """Write the command's output to `file`, without holding it in memory."""

        def copy() -> None:
            process = self.start(args)
            with process.proc as child, ThreadPoolExecutor(1) as pool, child.stdout:
                child.stdin.close()
                error = pool.submit(child.stderr.read)  # git would block on a full pipe
                shutil.copyfileobj(child.stdout, file)
            if not (output := self._outcome(child.returncode, b"", error.result())).ok:
                raise GitError(f"`git {args[0]}` failed in {self.folder}:\n{output.error}")

        await uninterruptible(asyncio.to_thread(copy))

    async def try_run(self, *args: str, stdin: str | bytes = "") -> GitOutput:
        # A thread cannot be cancelled. Wait for git to end, so that nothing races with it.
        running = asyncio.get_running_loop().run_in_executor(None, self._execute, args, stdin)
        return await uninterruptible(running)

    def _execute(self, args: tuple[str, ...], stdin: str | bytes) -> GitOutput:
        with self.flusher.around(args, stdin) if self.flusher else nullcontext():
            process = self.start(args)
            text, error = process.communicate(os.fsencode(stdin))
        return self._outcome(process.returncode, text, error)

    def _outcome(self, status: int, text: bytes, error: bytes) -> GitOutput:
        """Raises for a full disk, which no caller may take for a fault of a card or a ref."""
        output = GitOutput.of(status, text, error)
        if status == -signal.SIGXFSZ:
            raise DiskFull("git has reached the limit on the size of a file")
        if output.error and not output.ok:
            if found := _FAILED_WRITE.search(output.error):
                raise DiskFull(found[0])
            if is_full(self.folder):
                raise DiskFull(output.error.splitlines()[0])
        return output

    def start(self, args: tuple[str, ...]) -> Any:
        """GitPython's handle on the process, whose `proc` has a pipe for each stream."""
        import git  # it runs git as it loads, so it must wait for `check_version`

        settings = {**_SETTINGS, **self.settings}.items()
        options = [word for name, value in settings for word in ("-c", f"{name}={value}")]
        may_ask = self.terminal and os.isatty(0)
        execute: Any = git.Git().execute  # its overloads leave out what it hands on to Popen
        return execute(
            ["git", "-C", str(self.folder), *options, *args],
            as_process=True,
            istream=subprocess.PIPE,
            env={**_ENV, **({} if may_ask else _NO_PROMPTS), **self.env},
            start_new_session=not may_ask,
        )


def zero_separated(paths: Iterable[str]) -> str:
    """The input for a command that was given `-z --stdin`."""
    return "".join(f"{path}\0" for path in paths)


def run_directly(folder: Path, *args: str) -> GitOutput:
    """Run git without GitPython, which takes longer to import than `fleet add` to run."""
    argv = ["git", "-C", str(folder), *args]
    done = subprocess.run(argv, stdin=subprocess.DEVNULL, capture_output=True, check=False)
    return GitOutput.of(done.returncode, done.stdout, done.stderr)


def check_version() -> None:
    _check(shutil.which("git"))


@cache
def _check(program: str | None) -> None:
    wanted = ".".join(map(str, MIN_VERSION))
    fix = f"Install git {wanted} or later: https://git-scm.com/downloads"
    if not program:
        raise EnvironmentProblem("git is not installed, or not on PATH.", fix)
    said = run_directly(Path("/"), "version").text
    if tuple(map(int, re.findall(r"\d+", said)[:2])) < MIN_VERSION:
        raise EnvironmentProblem(f"This git is too old to merge without a checkout ({said}).", fix)
