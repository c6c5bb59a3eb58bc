"""The part of the application that screens and widgets use: the board, and running operations."""

import asyncio
import importlib
from collections.abc import AsyncIterator, Awaitable
from contextlib import asynccontextmanager

from textual.app import App

from board.cards import Work
from board.errors import FleetError
from fleet.api import Fleet
from fleet.api.live_board import LiveBoard
from fleet.formatting import escape_controls
from fleet.os_errors import translated_os_errors


class BaseApp(App[None]):
    def __init__(self, fleet: Fleet) -> None:
        super().__init__()
        self.fleet = fleet
        self.state = LiveBoard(fleet)
        self.starting = False
        # What the board is doing in the background, in words.
        self.activities: list[str] = []
        # By each card's serial, the work that was last on the screen as its diff.
        self.shown: dict[int, Work | None] = {}
        # Why the last attempt to start a run failed.
        self.start_failure: str | None = None

    @property
    def problem(self) -> str | None:
        """Why the run did not start, or why it stopped."""
        return None if self.starting else self.start_failure or self.state.run.problem

    async def catch_up(self) -> None:
        """Read the board again, and redraw the screen."""
        raise NotImplementedError

    def redraw(self) -> None:
        raise NotImplementedError

    def tell(self, message: str, seconds: float | None = None) -> None:
        self.notify(escape_controls(message), timeout=seconds, markup=False)

    def perform(self, operation: Awaitable[object]) -> None:
        """Run the operation in a worker. Show its error if it fails."""

        async def work() -> None:
            if await self.guarded(operation):
                await self.guarded(self.catch_up())

        self.run_worker(work())

    @asynccontextmanager
    async def busy(self, activity: str) -> AsyncIterator[None]:
        """Name a long operation in the header while it lasts, and load the code that it needs."""
        self.activities.append(activity)
        self.redraw()
        try:
            await self.import_runner()
            yield
        finally:
            self.activities.remove(activity)
            self.redraw()

    async def guarded(self, operation: Awaitable[object]) -> bool:
        """Await the operation, and show its error as a notice. Returns whether it succeeded."""
        try:
            with translated_os_errors():
                await operation
        except FleetError as error:
            self.notify(escape_controls(str(error)), severity="error", timeout=10, markup=False)
            return False
        return True

    async def import_runner(self) -> None:
        """Import the runner on a thread. That takes a second, and must not freeze the screen."""
        await asyncio.to_thread(importlib.import_module, "fleet.api.running")
