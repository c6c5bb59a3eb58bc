"""Shows a command's output in the card's live output, while the command runs."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from board.concurrency import in_background
from fleet.workspaces import Workspace
from mcp_servers.redaction import Redactor
from mcp_servers.text import without_terminal_codes
from subagents.model import LiveOutput

_POLL_SECONDS = 0.3


@asynccontextmanager
async def showing_commands(
    workspace: Workspace, live_output: LiveOutput, redactor: Redactor
) -> AsyncIterator[None]:
    """It asks the workspace, which may be on another node. A quick command is never asked about."""
    shown = ""

    async def poll() -> None:
        nonlocal shown
        while True:
            await asyncio.sleep(_POLL_SECONDS)
            text = redactor.redact(without_terminal_codes(await workspace.running_output()))
            if text != shown:
                live_output.replace(shown := text)

    try:
        async with in_background(poll()):
            yield
    finally:
        if shown:
            live_output.clear()
