import asyncio

import pytest

from fleet.gates.turns import Turns


class Checker:
    """Checks that end when they are told to."""

    def __init__(self, slots):
        self.turns = Turns(slots, on_change=lambda: None)
        self.running, self.release, self.tasks = set(), asyncio.Event(), []

    async def check(self, key):
        async with self.turns.alone(key), self.turns.turn():
            self.running.add(key)
            try:
                await self.release.wait()
            finally:
                self.running.remove(key)

    async def begin(self, step):
        key = step.removesuffix("?")
        if step.endswith("?"):
            self.turns.run_ahead(key, lambda: self.check(key))
        else:
            self.tasks.append(asyncio.create_task(self.check(key)))
        for _ in range(5):
            await asyncio.sleep(0)


@pytest.mark.parametrize(
    ("steps", "running"),
    [
        pytest.param("a b c", "a b", id="the third waits"),
        pytest.param("a b? c?", "a b", id="only free slots run ahead"),
        pytest.param("a? b? c", "a c", id="the youngest gives way"),
        pytest.param("a? b? c d", "c d", id="all give way"),
        pytest.param("a? b? b c", "b c", id="one that is wanted stays"),
        pytest.param("a? b? a b c", "a b", id="all are wanted"),
        pytest.param("a a? b", "a b", id="one run for a key"),
    ],
)
async def test_who_gets_two_slots(steps, running):
    """A step with a question mark runs ahead."""
    checker = Checker(2)
    for step in steps.split():
        await checker.begin(step)
    assert checker.running == set(running.split())
    checker.release.set()
    await asyncio.gather(*checker.tasks)
    await checker.turns.stop_ahead("abcd", even_if_awaited=True)
    assert checker.turns.free == 2
