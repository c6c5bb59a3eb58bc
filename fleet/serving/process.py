"""Running vLLM: reporting its progress, waiting until it is healthy, and stopping it."""

import asyncio
import os
import re
import signal
import socket
from collections import deque
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import BinaryIO

import httpx

from board.concurrency import task_group, uninterruptible
from board.errors import EnvironmentProblem

_POLL_SECONDS = 0.5
_GRACE_SECONDS = 30
_ERROR_TAIL_LINES = 15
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


async def serve(
    argv: Sequence[str],
    port: int,
    log: Path,
    on_progress: Callable[[str], None],
    on_ready: Callable[[], None],
) -> None:
    """Run vLLM until this is cancelled. If vLLM exits first, that is an error."""
    log.parent.mkdir(parents=True, exist_ok=True)
    process = await asyncio.create_subprocess_exec(
        *argv,
        stdin=asyncio.subprocess.DEVNULL,
        stdout=asyncio.subprocess.PIPE,
        stderr=asyncio.subprocess.STDOUT,
        start_new_session=True,
    )
    try:
        async with task_group() as group:
            health = group.create_task(_await_health(port, on_ready))
            with log.open("wb", buffering=0) as file:
                last_lines = await _follow(process, file, on_progress)
            health.cancel()
    finally:
        await uninterruptible(_stop(process))
    raise EnvironmentProblem(
        "\n".join([f"vLLM ended, with exit code {process.returncode}:", *last_lines]),
        f"Its full output is in {log}. If memory ran out, name a smaller model.",
    )


async def _follow(
    process: asyncio.subprocess.Process, log: BinaryIO, on_progress: Callable[[str], None]
) -> Sequence[str]:
    assert process.stdout
    last: deque[str] = deque(maxlen=_ERROR_TAIL_LINES)
    rest = b""
    while chunk := await process.stdout.read(65536):
        log.write(chunk)
        *lines, rest = re.split(rb"[\r\n]", rest + chunk)  # progress bars end in a bare CR
        for line in filter(None, (each.decode(errors="replace").strip() for each in lines)):
            last.append(line)
            if step := _PROGRESS.search(line):
                on_progress(step[0])
    await process.wait()
    return last


async def _await_health(port: int, on_ready: Callable[[], None]) -> None:
    """Poll, because vLLM cannot announce that it is ready."""
    async with httpx.AsyncClient(trust_env=False, verify=False) as http:
        while True:
            with suppress(httpx.HTTPError):
                if (await http.get(f"http://127.0.0.1:{port}/health")).is_success:
                    return on_ready()
            await asyncio.sleep(_POLL_SECONDS)


async def _stop(process: asyncio.subprocess.Process) -> None:
    with suppress(ProcessLookupError, TimeoutError):
        os.killpg(process.pid, signal.SIGTERM)
        await asyncio.wait_for(process.communicate(), _GRACE_SECONDS)
    with suppress(ProcessLookupError):  # its workers would keep the GPU's memory
        os.killpg(process.pid, signal.SIGKILL)
    await process.wait()
