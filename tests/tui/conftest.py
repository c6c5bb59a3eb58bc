import asyncio
import contextlib
from dataclasses import dataclass

import pytest
from textual import events
from textual.pilot import Pilot

from fleet.api import Fleet
from fleet.tui.app import BoardApp
from tests.support.scripted_server import PATIENCE

ENDLESS_WORKERS = frozenset({"follow", "_follow_live_output", "_keep_loading"})


@dataclass
class Person:
    """Someone at the board, who has only the keys, the mouse and the screen."""

    pilot: Pilot | None = None
    messages: int = 0
    endless: frozenset[str] = ENDLESS_WORKERS

    @contextlib.contextmanager
    def not_waiting_for_operations(self):
        """For an operation that ends only after further keys."""
        self.endless = ENDLESS_WORKERS | {"work"}
        yield
        self.endless = ENDLESS_WORKERS

    def notice(self, message):
        self.messages += not isinstance(message, (events.Callback, events.Idle))

    async def settle(self, *_):
        """Wait until the app has done all that it was asked to.

        Textual's own wait ends once the process uses no CPU for 20 ms. That also happens while
        it waits for SQLite, for git or for its turn on a busy machine.
        """
        if not self.pilot:
            return
        async with asyncio.timeout(PATIENCE):
            while self.app.is_running:
                before = self.messages
                await self.pilot._wait_for_screen()
                self.app.screen._on_timer_update()
                await self.pilot._wait_for_screen()
                working = [w._task for w in self.app.workers if w.name not in self.endless]
                if working := [task for task in working if task and not task.done()]:
                    await asyncio.wait(working)
                elif self.messages == before and not self.app.screen._callbacks:
                    return

    @property
    def app(self):
        return self.pilot.app

    @property
    def screen(self):
        strips = self.app.screen._compositor.render_strips()
        return "\n".join(strip.text.rstrip() for strip in strips)

    async def press(self, *keys):
        await self.pilot.press(*keys)

    async def type(self, text):
        await self.pilot.press(*text)

    async def until(self, condition):
        deadline = asyncio.get_running_loop().time() + PATIENCE
        while not condition():
            assert asyncio.get_running_loop().time() < deadline, self.screen
            await self.pilot.pause(0.02)
        await self.pilot.pause()

    async def sees(self, *texts):
        await self.until(lambda: all(map(self.screen.__contains__, texts)))

    async def status_is(self, card_id, status):
        cards = lambda: self.app.state.cards  # noqa: E731
        await self.until(lambda: card_id in cards() and cards()[card_id].status == status)

    async def find(self, card_id):
        await self.press("escape", "slash", *card_id, "enter")
        assert self.app.screen.selected_id == card_id


@pytest.fixture
def board(project, monkeypatch):
    @contextlib.asynccontextmanager
    async def opened(size=(120, 36)):
        person = Person()
        for module in ("app", "pilot"):
            monkeypatch.setattr(f"textual.{module}.wait_for_idle", person.settle)
        async with Fleet.open(project.root) as fleet:
            app = BoardApp(fleet)
            app.animation_level = "none"
            async with app.run_test(
                size=size, notifications=True, message_hook=person.notice
            ) as person.pilot:
                await person.sees("done")
                yield person

    yield opened
    project.kill_runner()
