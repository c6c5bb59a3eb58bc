"""Running vLLM: reporting its progress, waiting until it is healthy, and stopping it."""

import asyncio
import os
import re
import signal
import socket
from asyncio.subprocess import Process
from collections.abc import AsyncIterator, Callable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path

import httpx

from board.concurrency import task_group, uninterruptible
from board.errors import EnvironmentProblem
from fleet.serving.error_log import ErrorLog

_POLL_SECONDS = 0.5
_GRACE_SECONDS = 30
_NO_MEMORY = re.compile(r"out of memory|(free|available) memory", re.IGNORECASE)
_PROGRESS = re.compile(
    r"(Starting to load model|Model loading took|Loading weights took|KV cache size"
    r"|Compiling a graph|Capturing CUDA graphs|Graph capturing finished|Warming up"
    r"|Fetching \d+ files|Loading safetensors|Downloading|\S+\.safetensors:).*"
)


def check_free(port: int) -> None:
    """Refuse a port in use, or another server would answer the new one's health check."""
    with socket.socket() as trial:
        trial.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        try:
            trial.bind(("127.0.0.1", port))
        except OSError as error:
            raise EnvironmentProblem(
                f"Port {port} cannot be used: {error.strerror}.",
                "If your model server is using it, run `fleet doctor`. Or give another --port.",
            ) from None


class DiedStarting(EnvironmentProblem):
    """vLLM ended before it was healthy."""


async def serve(
    argv: Sequence[str],
    environment: Mapping[str, str],
    port: int,
    log: Path,
    on_progress: Callable[[str], None],
    on_ready: Callable[[], None],
) -> None:
    """Run vLLM until this is cancelled. If vLLM exits first, that is an error."""
    log.parent.mkdir(parents=True, exist_ok=True)
    process, errors = await _start(argv, environment), ErrorLog()
    kind: type[EnvironmentProblem] = DiedStarting

    async def announce() -> None:
        nonlocal kind
        await _until_healthy(port)
        kind = EnvironmentProblem
        errors.forget_errors()
        on_ready()

    try:
        async with task_group() as group:
            health = group.create_task(announce())
            group.create_task(_kill_workers_after(process))
            async for line in _lines(process, log):
                errors.add(line)
                if step := _PROGRESS.search(line):
                    on_progress(step[0])
            health.cancel()
    finally:
        await uninterruptible(_stop(process))
    raise kind(*_cause_and_fix(process.returncode, errors.lines(), log))


async def _start(argv: Sequence[str], environment: Mapping[str, str]) -> Process:
    try:
        return await asyncio.create_subprocess_exec(
            *argv,
            env={**os.environ, **environment},
            stdin=asyncio.subprocess.DEVNULL,
            stdout=asyncio.subprocess.PIPE,
            stderr=asyncio.subprocess.STDOUT,
            start_new_session=True,
        )
    except OSError as error:
        raise EnvironmentProblem(
            f"{argv[0]} cannot be started: {error.strerror}.", "Install vLLM again."
        ) from None


def _cause_and_fix(code: int | None, errors: Sequence[str], log: Path) -> tuple[str, str]:
    how = "was killed, as when RAM runs out" if code == -signal.SIGKILL else "ended"
    said = "\n".join(errors)
    advice = " Free some GPU memory, or name a smaller model." if _NO_MEMORY.search(said) else ""
    return f"vLLM {how}, with exit code {code}:\n{said}", f"Its full output is in {log}.{advice}"


async def _lines(process: Process, log: Path) -> AsyncIterator[str]:
    """vLLM's output, which is also copied to the log."""
    assert process.stdout
    rest = b""
    with log.open("wb", buffering=0) as file:
        while chunk := await process.stdout.read(65536):
            file.write(chunk)
            *lines, rest = re.split(rb"[\r\n]", rest + chunk)  # progress bars end in a bare CR
            for line in filter(bytes.strip, lines):
                yield line.decode(errors="replace").rstrip()
    if rest:
        yield rest.decode(errors="replace")


async def _until_healthy(port: int) -> None:
    """Poll, because vLLM cannot announce that it is ready."""
    async with httpx.AsyncClient(trust_env=False, verify=False) as http:
        while True:
            with suppress(httpx.HTTPError):
                if (await http.get(f"http://127.0.0.1:{port}/health")).is_success:
                    return
            await asyncio.sleep(_POLL_SECONDS)


async def _kill_workers_after(process: Process) -> None:
    """Workers that outlive vLLM keep its output open, and `wait()` would wait for them too."""
    while process.returncode is None:
        await asyncio.sleep(_POLL_SECONDS)
    with suppress(ProcessLookupError):
        os.killpg(process.pid, signal.SIGKILL)


async def _stop(process: Process) -> None:
    with suppress(ProcessLookupError, TimeoutError):
        os.killpg(process.pid, signal.SIGTERM)
        await asyncio.wait_for(process.communicate(), _GRACE_SECONDS)
    with suppress(ProcessLookupError):  # its workers would keep the GPU's memory
        os.killpg(process.pid, signal.SIGKILL)
    await process.wait()
