"""Runs a real commit's tests on other code, in a clean checkout."""

import asyncio
import shlex
import time
from collections.abc import AsyncIterator, Iterable
from contextlib import asynccontextmanager
from dataclasses import dataclass, replace
from pathlib import Path

from fleet.evaluation import passes
from fleet.evaluation.passes import Passes
from fleet.evaluation.scratch import ScratchProject
from fleet.evaluation.suite import Suite
from fleet.git.patch import SUBMODULE_MODE
from fleet.project import Project
from fleet.test_results.cases import CheckResult
from fleet.test_results.running import Selected, in_time
from fleet.workspaces import Failure, SetupFailed, Workspace, Workspaces
from mcp_servers.redaction import Redactor


@dataclass(frozen=True, slots=True)
class SuiteRun:
    passed: Passes
    # Of the commands that failed.
    output: str
    seconds: float


@dataclass(frozen=True)
class Checkout:
    workspace: Workspace
    redactor: Redactor

    async def run(self, commands: Iterable[str], usual_seconds: float | None = None) -> SuiteRun:
        began = time.monotonic()
        results = {command: await self._check(command, usual_seconds) for command in commands}
        failures = (f"`{c}` {r.verdict}\n{r.output}" for c, r in results.items() if not r.ok)
        return SuiteRun(
            {command: passes.passed_in(result) for command, result in results.items()},
            "\n".join(failures),
            time.monotonic() - began,
        )

    async def _check(self, command: str, usual_seconds: float | None) -> CheckResult:
        result = await in_time(
            self.workspace.check(command, Selected(keeps_going=True)), usual_seconds
        )
        return replace(result, output=self.redactor.redact(result.output))


@dataclass(frozen=True)
class Judge:
    suite: Suite
    user: Project
    project: ScratchProject
    workspaces: Workspaces
    redactor: Redactor
    # Held while tests run, so that no more run at once than `checks.parallel` allows.
    turns: asyncio.Semaphore

    @asynccontextmanager
    async def checkout(self, commit: str, code: str | None = None) -> AsyncIterator[Checkout]:
        """The tests, runner settings and manifests of `commit`, with the other files of `code`.

        `commit` is the user's, and `code` is a tree that `project` has copied.
        """
        tests = await self.project.copy_tree(self.user, commit)
        async with self.workspaces.open(await self._combine(tests, code or tests)) as workspace:
            if failure := await workspace.set_up():
                said = self.redactor.redact(failure.result.output)
                raise SetupFailed(Failure(failure.command, replace(failure.result, output=said)))
            yield Checkout(workspace, self.redactor)

    async def can_read(self, folder: Path) -> bool:
        """Whether commands can read that folder of this machine."""
        async with self.workspaces.open(await self.project.head()) as workspace:
            return (await workspace.check(shlex.join(["ls", str(folder)]))).ok

    async def _combine(self, tests: str, code: str) -> str:
        repository = self.project.repository
        fixed, other = [await repository.git("ls-tree", "-r", "-z", c) for c in (tests, code)]
        # Where a file and a folder clash, the later entry wins.
        entries = [e for e in other.split("\0")[:-1] if not self._is_fixed(e)]
        entries += filter(self._is_fixed, fixed.split("\0")[:-1])
        return await repository.commit(await repository.write_tree(entries), [], "To be judged")

    def _is_fixed(self, entry: str) -> bool:
        """Whether the entry comes from the real commit. Submodules do, as no agent moves one."""
        return entry.startswith(SUBMODULE_MODE) or self.suite.is_fixed(entry.partition("\t")[2])
