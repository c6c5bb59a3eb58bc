"""Starts the web server on some repositories' boards, and stops it."""

import asyncio
import os
import re
import secrets
import socket
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import AsyncExitStack, contextmanager
from pathlib import Path
from zlib import crc32

import uvicorn

from board.concurrency import uninterruptible
from board.errors import EnvironmentProblem, InvalidInput
from board.ids import IdAllocator
from fleet.api import Fleet
from fleet.web.boards import Board, ChangeSignal
from fleet.web.guard import Guard
from fleet.web.routes import application

TOKEN_VARIABLE = "FLEET_WEB_TOKEN"


class _Server(uvicorn.Server):
    @contextmanager
    def capture_signals(self) -> Iterator[None]:
        """Leave signals to the command, which cancels `serve`."""
        yield


async def serve(
    fleets: Sequence[Fleet],
    host: str,
    port: int,
    names: Sequence[str],
    ready: Callable[[str], None],
) -> None:
    """Runs until it is cancelled. `ready` is given the address, with its token."""
    token, changes = _token(), ChangeSignal()
    names_of = board_names([fleet.project.checkout for fleet in fleets])
    boards = [Board(*names_of[fleet.project.checkout], fleet, changes.announce) for fleet in fleets]
    async with AsyncExitStack() as stack:
        listener = stack.enter_context(_listen(host, port))
        for board in boards:
            await stack.enter_async_context(board.followed())
        port = listener.getsockname()[1]
        app = application({board.name: board for board in boards}, changes)
        guard = Guard(app, token, {name.lower() for name in (host, *names)})
        settings = uvicorn.Config(
            guard,
            interface="asgi3",
            lifespan="off",
            ws="none",
            log_level="error",
            proxy_headers=False,
            server_header=False,
            timeout_graceful_shutdown=2,
        )
        server = _Server(settings)
        serving = asyncio.create_task(server.serve([listener]))
        shown = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(host, host)
        ready(f"http://{f'[{shown}]' if ':' in shown else shown}:{port}/?token={token}")
        try:
            await asyncio.shield(serving)
        finally:
            server.should_exit = True
            changes.close()
            await uninterruptible(serving)


def board_names(checkouts: Sequence[Path]) -> dict[Path, tuple[str, str]]:
    """Each repository's name in addresses and on the screen. Their order changes neither."""
    plain = {path: IdAllocator(()).name(path.name) for path in checkouts}
    uses = Counter(plain.values())
    return {
        path: (name, path.name)
        if uses[name] == 1
        else (f"{name}-{crc32(bytes(path)):08x}", f"{path.parent.name}/{path.name}")
        for path, name in plain.items()
    }


def _token() -> str:
    token = os.environ.get(TOKEN_VARIABLE) or secrets.token_urlsafe(24)
    if not re.fullmatch(r"[\w-]{16,200}", token, re.ASCII):
        raise InvalidInput(
            f"{TOKEN_VARIABLE} must be 16 to 200 letters, digits, '-' and '_'.",
            "Make one with: openssl rand -hex 16",
        )
    return token


def _listen(host: str, port: int) -> socket.socket:
    try:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        return socket.create_server((host, port), family=family)
    except (OSError, TypeError, UnicodeError) as error:
        raise EnvironmentProblem(
            f"Cannot listen on port {port} of {host}: {error}.",
            "Choose another with --port or --host. --port 0 takes any that is free.",
        ) from None
