"""Tells a flaky failure from a real one, by running the check again on the same tree."""

import time
from collections.abc import Awaitable, Callable, Collection, Sequence
from dataclasses import dataclass, field, replace

from board.events import FlakesSeen
from board.store import Store
from board.store.facts import Fact
from fleet.test_results.cases import Case, CheckResult
from fleet.test_results.running import ALL, Selected, can_select

QUICK_SECONDS = 10
# By whether a run is quick, and whether there is a sign of a flake.
_REPEATS = {(False, False): 1, (False, True): 2, (True, False): 3, (True, True): 6}


async def remember_flakes(store: Store, names: Sequence[str]) -> None:
    async with store.write() as tx:
        known = await tx.flakes()
        for name in names:
            await tx.set_fact(
                Fact.FLAKE, name, {"count": known.get(name, 0) + 1, "last": time.time()}
            )
        await tx.record(FlakesSeen(list(names)))


def failures(command: str, result: CheckResult) -> set[str]:
    """The ids of the failed tests. With none, the whole command counts as one test."""
    return set() if result.ok else set(result.failed) or {f"`{command}`"}


async def confirmed(
    first: CheckResult, run: Callable[[Sequence[Case]], Awaitable[CheckResult]]
) -> CheckResult:
    """What a second run shows too. That is of the failed tests alone, if it can be."""
    if not first.exit_code:
        return first
    second = await run(cases := [*first.failed.values()])
    if can_select(cases) and not second.failed.keys() & first.failed.keys():
        second = await run([])
    if not second.failed.keys() & first.failed.keys():
        return second
    recovered = {key: case for key, case in second.passed.items() if key in first.failed}
    return replace(first, cases={**first.cases, **recovered})


@dataclass
class Repeats:
    """Only a whole run that passes counts. A test that passes alone may still fail among others."""

    command: str
    run: Callable[[Selected], Awaitable[CheckResult]]
    known_flakes: Collection[str]
    # `checks.retries`
    at_most: int | None = None
    # The tests that have failed, and then passed.
    flaky: set[str] = field(default_factory=set)

    async def result(self, result: CheckResult) -> CheckResult:
        """Go on from the result of the first run."""
        ever = always = failures(self.command, result)
        done = 0
        # A command that was stopped at a limit would only take as long again.
        while result.exit_code and not result.exceeded:
            if done >= self._allowed(result.seconds, always) or await self._fails_alone(result):
                break
            result, done = await self.run(ALL), done + 1
            self.flaky |= ever if result.ok else ever & result.passed.keys()
            failed = failures(self.command, result)
            ever, always = ever | failed, always & failed
        return result

    async def _fails_alone(self, result: CheckResult) -> bool:
        """Whether a test fails each time that it runs without the others, which is quick."""
        failing: dict[str, Case] = result.failed
        done, seconds = 0, 0.0
        while can_select(cases := list(failing.values())):
            if done >= self._allowed(seconds, failing):
                return True
            alone = await self.run(Selected(cases))
            done, seconds = done + 1, alone.seconds
            failing = {key: case for key, case in failing.items() if key in alone.failed}
        return False

    def _allowed(self, seconds: float, failing: Collection[str]) -> int:
        if self.at_most is not None:
            return self.at_most
        return _REPEATS[seconds < QUICK_SECONDS, all(each in self.known_flakes for each in failing)]
