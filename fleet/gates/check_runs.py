"""Runs checks in a workspace that is open, repeats their failures, and logs them."""

import asyncio
import itertools
import re
import time
from collections.abc import AsyncIterator, Awaitable, Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import TypeVar

import msgspec

from board.cards import Card
from board.concurrency import in_background
from board.events import CheckedTree, CheckFinished, CheckStarted
from board.store import Store
from fleet.config.schema import Config
from fleet.formatting import duration, listed, one_line
from fleet.gates.flakes import Repeats, confirmed, remember_flakes
from fleet.notices import Notices
from fleet.test_results.cases import Case, CheckResult, failed_first
from fleet.test_results.running import Selected, can_select, in_time
from fleet.workspaces import Failure, SetupFailed, Workspace
from mcp_servers.hub.output_store import OutputStore
from mcp_servers.redaction import Redactor
from mcp_servers.sandbox.launcher import Completed

LOGGED_CHARS = 20_000
PROGRESS_SECONDS = 30.0
_NAMED_IN_A_BATCH = 16

# Beside a list of the failed tests, less of the log is needed.
_LOGGED_BESIDE_TESTS = 4000
_BUILDS_NOTHING = re.compile(
    r"(\w+=\S+ )*(\w+ run |python3? (-\w )*)?(pytest|unittest|ruff|mypy|\w*pyright|flake8|eslint"
    r"|jest|vitest|mocha|node --test|go (test|vet)|grep|test)\b[^&;]*"
)
_LACKS_A_FILE = re.compile(r"No such file|not found|No module named|[Cc]annot (find|open)")

_Result = TypeVar("_Result")
_Done = TypeVar("_Done", bound=Completed)
# By command.
Results = Mapping[str, CheckResult]


def is_small_part(result: CheckResult) -> bool:
    """Whether its failed tests can run alone, and are few enough for that to be quick."""
    return can_select(failed := [*result.failed.values()]) and 2 * len(failed) <= len(result.cases)


@dataclass(frozen=True)
class CheckRuns:
    config: Config
    store: Store
    redactor: Redactor
    outputs: OutputStore

    async def set_up(
        self, workspace: Workspace, *, commit_manifests: bool = False
    ) -> Failure | None:
        setting_up = workspace.set_up(commit_manifests=commit_manifests)
        failure = await self._with_progress("setup", workspace, setting_up)
        return failure and replace(failure, result=self._loggable(failure.result))

    async def remake_lock(self, workspace: Workspace, path: str) -> Failure | Mapping[str, bytes]:
        found = await self._with_progress(f"Making {path}", workspace, workspace.remake_lock(path))
        if isinstance(found, Failure):
            return replace(found, result=self._loggable(found.result))
        return found

    async def until_one_fails(
        self,
        workspace: Workspace,
        commands: Sequence[str],
        cards: Sequence[Card],
        tree: CheckedTree,
        fork: int | None = None,
        on_failure: Callable[[], None] = lambda: None,
    ) -> Failure | Results:
        """`on_failure` is called at once, before the failure is repeated."""
        results = {}
        for command in commands:
            # A card's own check is in that card's log alone, or the log would grow as n squared.
            is_shared = command in self.config.merge_checks
            owners = [card.id for card in cards if is_shared or command in card.spec.verify]
            batch, size = (owners[:_NAMED_IN_A_BATCH], len(owners)) if len(owners) > 1 else ([], 0)
            await self._log(CheckStarted(command, tree, batch, size, fork=fork), owners)
            began = time.monotonic()
            name = f"`{command}`" + (f" for {listed(owners, 3)}" if owners else "")
            result = await self._with_progress(
                name, workspace, self._despite_flakes(workspace, command, on_failure)
            )
            results[command] = result = self._loggable(
                result, failed_first(result, self.redactor.redact)
            )
            finished = CheckFinished(
                command,
                tree,
                passed=result.ok,
                exit_code=result.exit_code,
                seconds=round(time.monotonic() - began, 3),
                output=result.output,
                batch=batch,
                batch_size=size,
                fork=fork,
            )
            await self._log(finished, owners)
            if not result.ok:
                return Failure(command, result)
        return results

    async def each(
        self,
        workspace: Workspace,
        commands: Sequence[str],
        usual_seconds: Mapping[str, float],
        confirm: bool,
    ) -> AsyncIterator[tuple[str, CheckResult]]:
        """Run `setup` and then every command, for no card's log. Raises `SetupFailed`."""

        async def run(command: str, cases: Sequence[Case] = ()) -> CheckResult:
            name = f"`{command}`, on a tree that is crossed with the base,"
            checking = workspace.check(command, Selected(cases, keeps_going=True))
            limit = usual_seconds.get(command)
            return await in_time(self._with_progress(name, workspace, checking), limit)

        if failure := await self.set_up(workspace):
            raise SetupFailed(failure)
        builds = [each for each in self.with_builds(commands) if each not in commands]
        for command in commands:
            result = await run(command)
            if builds and not result.ok and _LACKS_A_FILE.search(result.output):
                while builds:
                    await run(builds.pop(0))
                result = await run(command)
            yield command, await confirmed(result, partial(run, command)) if confirm else result

    async def fails_again(
        self, workspace: Workspace, command: str, failed: CheckResult
    ) -> bool | None:
        """Run only the tests that failed. None if the command cannot be made to."""
        if await self.set_up(workspace):
            return None
        for build in self.with_builds([command])[:-1]:
            await workspace.check(build)
        result = await workspace.check(command, Selected([*failed.failed.values()]))
        if 2 * (len(result.passed) + len(result.failed)) > len(failed.cases):
            return None
        return not result.failed.keys().isdisjoint(failed.failed)

    def with_builds(self, commands: Sequence[str]) -> list[str]:
        """These checks, after those of the project that may build what they need."""
        every = self.config.merge_checks
        last = max(every.index(each) if each in every else len(every) for each in commands)
        wanted = (
            each
            for each in every[: last + 1]
            if each in commands or not _BUILDS_NOTHING.fullmatch(each)
        )
        return list(dict.fromkeys([*wanted, *commands]))

    async def _despite_flakes(
        self, workspace: Workspace, command: str, on_failure: Callable[[], None]
    ) -> CheckResult:
        if (first := await workspace.check(command)).ok:
            return first
        on_failure()
        known, run = await self.store.flakes(), partial(workspace.check, command)
        repeats = Repeats(command, run, known, self.config.checks.retries)
        result = await repeats.result(first)
        if flaky := sorted(map(self.redactor.redact, repeats.flaky)):
            await remember_flakes(self.store, flaky)
        return replace(result, new_flakes=tuple(each for each in flaky if each not in known))

    async def _log(self, event: CheckStarted | CheckFinished, owners: Sequence[str]) -> None:
        """Put the event in each owner's log. The output of a pass is stored only once."""
        async with self.store.write() as tx:
            await tx.record(msgspec.structs.replace(event, card=owners[0] if owners else None))
            if isinstance(event, CheckFinished) and event.passed and event.output and owners:
                event = msgspec.structs.replace(event, output=f"See the log of card {owners[0]}.")
            for card in owners[1:]:
                await tx.record(msgspec.structs.replace(event, card=card))

    async def _with_progress(
        self, name: str, workspace: Workspace, work: Awaitable[_Result]
    ) -> _Result:
        """While the work is slow, post its time and last line, at ever longer intervals."""

        async def report() -> None:
            began, notices = time.monotonic(), Notices(self.store, self.redactor)
            for doublings in itertools.count():
                await asyncio.sleep(began + PROGRESS_SECONDS * 2**doublings - time.monotonic())
                output = self.redactor.redact(await workspace.running_output())
                line = one_line((output.splitlines() or [""])[-1])
                said = f"Its last line: {line}" if line else "It has printed nothing."
                await notices.post(
                    f"{name} has run for {duration(time.monotonic() - began)}. {said}"
                )

        async with in_background(report()):
            return await work

    def _loggable(self, result: _Done, heading: str = "") -> _Done:
        room = _LOGGED_BESIDE_TESTS if heading else LOGGED_CHARS
        log = self.outputs.fit(self.redactor.redact(result.output), room)
        return replace(result, output=f"{heading}\n\nIts log:\n{log}" if heading else log)
