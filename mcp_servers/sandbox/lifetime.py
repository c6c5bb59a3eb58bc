"""Running a process for the length of a block, and then stopping it and its children."""

import asyncio
import os
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from typing import Any

from board.concurrency import uninterruptible, with_timeout
from mcp_servers.sandbox.spec import Launch

_STOP_SECONDS = 5


@asynccontextmanager
async def running(
    launch: Launch, protocol: asyncio.SubprocessProtocol, ended: asyncio.Event, **stdio: Any
) -> AsyncIterator[asyncio.SubprocessTransport]:
    """The protocol sets `ended` once there is nothing left to stop."""
    starting = asyncio.create_task(
        asyncio.get_running_loop().subprocess_exec(
            lambda: protocol,
            *launch.argv,
            env=launch.env,
            cwd=launch.cwd,
            start_new_session=True,
            pass_fds=launch.handles,
            **stdio,
        )
    )

    async def stop() -> None:
        process, _ = await starting
        if not ended.is_set():
            signal_to_stop(launch, process.get_pid())
            await with_timeout(_STOP_SECONDS, ended.wait())
        process.close()

    try:
        yield (await asyncio.shield(starting))[0]
    finally:
        await uninterruptible(stop())


def signal_to_stop(launch: Launch, pid: int) -> None:
    with suppress(OSError):
        os.killpg(pid, launch.stop_signal)
