"""One card's finished work, and the means to run its checks on other trees."""

import shlex
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass

from board.cards import Spec
from board.evidence import Severity
from fleet.gates.check_runs import Results
from fleet.gates.checks import Checks
from fleet.gates.evidence.sides import Sides
from fleet.git.patch import Patch
from fleet.test_results.cases import Case
from fleet.workspaces import Workspace


@dataclass(frozen=True, kw_only=True)
class Inquiry:
    checks: Checks
    # The card's own. Other trees are checked beside it.
    workspace: Workspace
    spec: Spec
    sides: Sides
    # Of the checks that have passed in that workspace.
    results: Results
    # The diffs of the test side and of the code side.
    tests: Patch
    code: Patch
    flakes: Collection[str]

    @property
    def severity(self) -> Severity:
        """That of a change to what the tests expect."""
        return Severity.NOTE if self.spec.changes_tests else Severity.REVIEW

    async def run(self, commit: str, commands: Sequence[str], *, confirm: bool = False) -> Results:
        """Raises `SetupFailed`."""
        usual = {command: result.seconds for command, result in self.results.items()}
        return await self.checks.results(commit, commands, usual, self.workspace, confirm=confirm)

    def steady(self, cases: Mapping[str, Case]) -> dict[str, Case]:
        return {key: case for key, case in cases.items() if key not in self.flakes}


def repeat(commit: str, command: str) -> str:
    return shlex.join(["fleet", "check", commit[:12], command])
