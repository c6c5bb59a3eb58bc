"""Starting a source of workspaces only when the first one is opened."""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager

from fleet.workspaces import Workspace, Workspaces


class LazyWorkspaces:
    """With this, a command that runs no check needs no sandbox and no cluster."""

    def __init__(self, start: Callable[[], Awaitable[Workspaces]]) -> None:
        self._start = start
        self._starting = asyncio.Lock()
        self._source: Workspaces | None = None

    @asynccontextmanager
    async def open(
        self, commit: str, branch: str | None = None, start: str | None = None
    ) -> AsyncIterator[Workspace]:
        async with self._starting:
            self._source = self._source or await self._start()
        async with self._source.open(commit, branch, start) as workspace:
            yield workspace
