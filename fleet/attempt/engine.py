"""The parts that running, landing and publishing all work with."""

from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager
from typing import Self

from board.events import (
    Notice,
)
from board.store import Store
from board.store.card_cache import CardCache
from fleet.attempt.checks import Checks
from fleet.config import variables
from fleet.config.schema import Config
from fleet.git.base import Base
from fleet.git.integration import REF, Integration
from fleet.project import Project
from fleet.workspaces import Workspaces
from fleet.workspaces.factory import workspaces_for
from mcp_servers.hub.output_store import OutputStore
from mcp_servers.redaction import Redactor


class Engine:
    def __init__(
        self, project: Project, store: Store, config: Config, base: Base, stack: AsyncExitStack
    ) -> None:
        self.project = project
        self.store = store
        self.board = CardCache(store)
        self.config = config
        self.base = base
        self.repository = project.repository
        self.integration = Integration(project.repository)
        self.redactor = Redactor(variables.secrets(config))
        outputs = OutputStore(project.outputs)
        self.checks = Checks(
            config, store, self.repository, self.redactor, outputs, self.workspaces
        )
        self._stack = stack
        self._workspaces: Workspaces | None = None

    @classmethod
    @asynccontextmanager
    async def open(
        cls, project: Project, store: Store, config: Config, base: Base
    ) -> AsyncIterator[Self]:
        async with AsyncExitStack() as stack:
            yield cls(project, store, config, base, stack)

    async def workspaces(self) -> Workspaces:
        """Started at first need, so that landing a tree which has passed needs no sandbox."""
        if self._workspaces is None:
            self._workspaces = await self._stack.enter_async_context(
                workspaces_for(self.project, self.config, self.base, self.redactor, self.notice)
            )
        return self._workspaces

    async def latest(self) -> str:
        """The base's tip, with the landed work on it unless the base has moved on."""
        base, landed = await self.base.tip(), await self.repository.resolve(REF)
        return landed if landed and await self.repository.contains(landed, base) else base

    async def notice(self, *texts: str) -> None:
        for text in texts:
            await self.store.record(Notice(self.redactor.redact(text)))
