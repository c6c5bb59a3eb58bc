"""Opening the engine on a board."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from board.store.reader import Fact
from fleet.api.open_board import OpenBoard
from fleet.attempt.engine import Engine
from fleet.config.schema import Config
from fleet.git.base import DETACHED, Base


@asynccontextmanager
async def engine_for(fleet: OpenBoard, config: Config) -> AsyncIterator[Engine]:
    name = config.base or await fleet.store.get_fact(Fact.SETTING, "base") or DETACHED
    base = await Base.named(fleet.project.repository, name)
    async with Engine.open(fleet.project, fleet.store, config, base) as engine:
        yield engine
