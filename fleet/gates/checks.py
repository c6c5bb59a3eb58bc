"""Runs checks: in a card's worktree for its agent, and in a clean checkout before landing."""

import asyncio
import itertools
import re
import time
from collections.abc import AsyncIterator, Awaitable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import TypeVar

import msgspec

from board.cards import Card
from board.concurrency import in_background
from board.errors import Outage
from board.events import CheckedTree, CheckFinished, CheckStarted
from board.store import Store
from board.store.facts import Fact
from fleet.config.schema import Config
from fleet.formatting import duration, listed, one_line
from fleet.gates.flakes import Repeats, confirmed, remember_flakes
from fleet.gates.result_cache import ResultCache
from fleet.git.repository import Repository
from fleet.notices import Notices
from fleet.test_results.cases import Case, CheckResult, failed_first
from fleet.test_results.running import Selected, in_time
from fleet.workspaces import Failure, SetupFailed, Workspace, Workspaces, in_clean_checkout
from mcp_servers.hub.output_store import OutputStore
from mcp_servers.redaction import Redactor
from mcp_servers.sandbox.launcher import Completed

LOGGED_CHARS = 20_000
SLOW_SECONDS = 30.0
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


@dataclass(frozen=True)
class Checks:
    config: Config
    store: Store
    repository: Repository
    redactor: Redactor
    outputs: OutputStore
    workspaces: Workspaces
    cache: ResultCache

    @cached_property
    def _turns(self) -> asyncio.Semaphore:
        return asyncio.Semaphore(self.config.checks_at_once)

    async def wait_in_line(self) -> None:
        """Return once all the checks that are now waiting for a turn have started."""
        async with self._turns:
            pass

    async def in_worktree(
        self, workspace: Workspace, card: Card, fork: int | None
    ) -> Failure | Results:
        if not (commands := self.config.worktree_checks_for(card)):
            return {}
        async with self._turns:
            return await self._run(workspace, commands, [card], "worktree", fork)

    async def first_failure(
        self,
        commit: str,
        commands: Sequence[str],
        cards: Sequence[Card] = (),
        kind: CheckedTree = "base",
    ) -> Failure | None:
        """Check the commit's tree in a clean checkout, unless that tree has already passed."""
        steps = [self.config.setup, *commands]
        if not any(steps):
            return None
        tree = await self.repository.tree_of(commit)
        passed = await self.store.get_fact(Fact.VERDICT, tree) or []
        if any(earlier[: len(steps)] == steps for earlier in passed):
            return None
        if failure := await self._from_scratch(
            commit, commands, cards, "merged" if cards else kind
        ):
            return failure
        async with self.store.write() as tx:
            await tx.set_fact(Fact.VERDICT, tree, [*passed, steps])
        return None

    async def results(
        self,
        commit: str,
        commands: Sequence[str],
        usual_seconds: Mapping[str, float],
        beside: Workspace | None = None,
        *,
        confirm: bool = False,
    ) -> Results:
        """Run every command in a clean checkout, for no card's log. Raises `SetupFailed`.

        With `confirm`, a failure counts only if a second run shows it too.
        """
        tree = await self.repository.tree_of(commit)
        known = {each: found for each in commands if (found := self.cache.get(tree, each))}
        if not (unknown := [each for each in commands if each not in known]):
            return known

        async def run_all(workspace: Workspace) -> None:
            async for command, result in self._each(workspace, unknown, usual_seconds, confirm):
                known[command] = result
                self.cache.put(tree, command, result)

        async def in_turn(workspace: Workspace) -> None:
            async with self._turns:
                await run_all(workspace)

        if beside:
            async with self._turns, beside.beside(commit) as workspace:
                await run_all(workspace)
        else:
            await in_clean_checkout(self.workspaces, commit, in_turn)
        return {command: known[command] for command in commands}

    async def _each(
        self,
        workspace: Workspace,
        commands: Sequence[str],
        usual_seconds: Mapping[str, float],
        confirm: bool,
    ) -> AsyncIterator[tuple[str, CheckResult]]:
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

    async def rule_out_outage(self, commit: str) -> None:
        """Raise `Outage` if `setup` now fails on a tree where it passed before."""
        has_passed = await self.store.get_fact(Fact.VERDICT, await self.repository.tree_of(commit))
        if has_passed and (failure := await self._from_scratch(commit, [], [], "base")):
            raise Outage(
                f"{failure.headline}, where it passed before.\n{failure.result.output}",
                "No card has failed for it. Once it works, go on with `fleet run`.",
            )

    async def set_up(
        self, workspace: Workspace, *, commit_manifests: bool = False
    ) -> Failure | None:
        setting_up = workspace.set_up(commit_manifests=commit_manifests)
        failure = await self._with_progress("setup", workspace, setting_up)
        return failure and replace(failure, result=self._loggable(failure.result))

    async def _with_progress(
        self, name: str, workspace: Workspace, work: Awaitable[_Result]
    ) -> _Result:
        """While the work is slow, post its time and last line, at ever longer intervals."""

        async def report() -> None:
            began, notices = time.monotonic(), Notices(self.store, self.redactor)
            for doublings in itertools.count():
                await asyncio.sleep(began + SLOW_SECONDS * 2**doublings - time.monotonic())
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

    async def _from_scratch(
        self, commit: str, commands: Sequence[str], cards: Sequence[Card], kind: CheckedTree
    ) -> Failure | None:
        async def check(workspace: Workspace) -> Failure | Results:
            # The workspace is opened first, since cards that wait for a turn may hold them all.
            async with self._turns:
                if failure := await self.set_up(workspace):
                    return failure
                return await self._run(workspace, commands, cards, kind)

        if isinstance(results := await in_clean_checkout(self.workspaces, commit, check), Failure):
            return results
        tree = await self.repository.tree_of(commit)
        for command, result in results.items():
            self.cache.put(tree, command, result)
        return None

    async def _run(
        self,
        workspace: Workspace,
        commands: Sequence[str],
        cards: Sequence[Card],
        tree: CheckedTree,
        fork: int | None = None,
    ) -> Failure | Results:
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
                name, workspace, self._despite_flakes(workspace, command)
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

    async def _despite_flakes(self, workspace: Workspace, command: str) -> CheckResult:
        known, run = await self.store.flakes(), partial(workspace.check, command)
        repeats = Repeats(command, run, known, self.config.checks.retries)
        result, flaky = await repeats.result(), sorted(map(self.redactor.redact, repeats.flaky))
        if flaky:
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
