"""Does the two slowest steps of a first run side by side: imports, and parsing the project."""

import asyncio
import gc
import importlib
import sys
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from board.concurrency import in_background
from fleet.briefing.outline import fill_cache
from fleet.project import Project

_RUNNER = "fleet.api.running"


@asynccontextmanager
async def warmed_up(project: Project) -> AsyncIterator[None]:
    """This freezes the garbage collector's objects, so the Python API does not use it."""
    if _RUNNER in sys.modules:
        yield
        return
    async with in_background(fill_cache(project)):
        await asyncio.to_thread(_import_runner)
        yield


def _import_runner() -> None:
    """Modules make many objects and no garbage, so no collection needs to look at those."""
    gc.disable()
    try:
        importlib.import_module(_RUNNER)
    finally:
        gc.freeze()
        gc.enable()
