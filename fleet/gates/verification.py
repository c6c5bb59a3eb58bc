"""Runs the gates in order. The first that wants rework ends the run."""

from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import TYPE_CHECKING

from board.cards import Card, Submitted, Work
from board.concurrency import in_background, uninterruptible
from board.evidence import REVIEW_REQUESTED, Evidence, Finding
from board.store import Claim
from fleet.config.schema import Config
from fleet.gates import weakened_tests
from fleet.gates.asking_once import clashing_names, mendable
from fleet.gates.changed_rules import changed_rules
from fleet.gates.checks import Checks
from fleet.gates.conflicts import leftover_markers, untouched_conflicts
from fleet.gates.evidence.gate import crossing_ahead, weigh
from fleet.gates.leftovers import leftover_files
from fleet.gates.review_rules import ReviewRules
from fleet.gates.rework import Rework
from fleet.gates.rulings import Ruling, rule_on
from fleet.gates.shape import shape_of
from fleet.gates.submission import Author, Submission
from fleet.git.patch import Patch
from fleet.git.repository import Repository
from fleet.workspaces import Failure

if TYPE_CHECKING:
    from fleet.gates.reviewer import Reviewer  # slow to load

Gate = Callable[[Submission], Awaitable[Rework | Evidence | list[Finding]]]


@dataclass(frozen=True, slots=True)
class Passed:
    """The agent finished, and no gate sent its work back."""

    summary: str
    files: tuple[str, ...]
    head: str
    ruling: Ruling
    evidence: Evidence

    @property
    def reason(self) -> str | None:
        return self.ruling.reason


@dataclass(frozen=True)
class Verifier:
    config: Config
    repository: Repository
    checks: Checks
    rules: ReviewRules
    # None unless the config has [agents.reviewer].
    reviewer: "Reviewer | None" = None

    def _gates_for_edits(self) -> list[Gate]:
        return [leftover_markers, clashing_names, self._review_rules, _weakened_tests]

    def _gates_for(self, author: Author) -> list[Gate]:
        return [
            leftover_markers,
            partial(_working_setup, author),
            partial(mendable, author),
            partial(leftover_files, author),
            partial(self._passing_checks, author),
            self._review_rules,
            untouched_conflicts,
            *([partial(self.reviewer.judge, author)] if self.reviewer else []),
            self._requested_review,
        ]

    async def verify(self, author: Author) -> Passed | Rework:
        await author.setup.refresh(again=True)  # it may commit a lock file
        card, work = author.setup.claim.card, await author.setup.branch.existing_work()
        submission = await self._submission(card, work)
        async with in_background(self._submit_if_slow(author, submission)):
            found = await _run(self._gates_for(author), submission)
        if isinstance(found, Rework):
            return found
        assert found.evidence
        ruling = rule_on(found.findings, reviews_after=self.config.reviews_after)
        shape = await shape_of(self.repository, card, work, submission.patch)
        findings = (*found.evidence.findings, *await changed_rules(submission))
        evidence = replace(found.evidence, shape=shape, findings=findings)
        return Passed(author.summary, submission.patch.paths, work.head, ruling, evidence)

    async def verify_edits(self, card: Card, work: Work) -> Ruling | Rework:
        """Judge what a person has changed. What was found before their edits is left out."""
        gates = self._gates_for_edits()
        if isinstance(found := await _run(gates, await self._submission(card, work)), Rework):
            return found
        if not card.branch.head:  # it came from git, so nothing has been judged to compare with
            return Ruling()
        before = await _run(gates, await self._submission(card, Work(work.base, card.branch.head)))
        new = [
            each
            for each in found.findings
            if isinstance(before, Rework) or each not in before.findings
        ]
        return rule_on(new, reviews_after=self.config.reviews_after)

    async def _submit_if_slow(self, author: Author, submission: Submission) -> None:
        """Let others build on the work while slow checks run, unless it will wait for a person."""
        await self.checks.turns.proved_slow.wait()
        gates = self._gates_for_edits()
        gates += [partial(_working_setup, author), self._requested_review]
        if submission.card.is_racing or isinstance(found := await _run(gates, submission), Rework):
            return
        if not rule_on(found.findings, reviews_after=self.config.reviews_after).holds:
            work = Submitted(submission.work.head, author.summary, submission.patch.paths)
            await uninterruptible(_submit(author.setup.claim, work))

    async def _submission(self, card: Card, work: Work) -> Submission:
        return Submission(self.repository, card, work, await Patch.of(self.repository, work))

    async def _passing_checks(self, author: Author, submission: Submission) -> Rework | Evidence:
        workspace, fork = author.setup.workspace, author.journal.fork
        async with crossing_ahead(self.checks, author, submission):
            results = await self.checks.in_worktree(workspace, submission.card, fork)
            if not isinstance(results, Failure):
                return await weigh(self.checks, author, submission, results)
        unchanged = "No file has changed so far. Make the change with a tool"
        return Rework.failed_check(results, submission.patch.paths, if_none=unchanged)

    async def _review_rules(self, submission: Submission) -> list[Finding]:
        return self.rules.findings(submission.patch)

    async def _requested_review(self, submission: Submission) -> list[Finding]:
        is_requested = submission.card.spec.review or self.config.reviews_before
        return [REVIEW_REQUESTED] if is_requested else []


async def _submit(claim: Claim, work: Submitted) -> None:
    async with claim.write() as tx:
        await tx.submit(claim.card, work)


async def _working_setup(author: Author, _: Submission) -> Rework | list[Finding]:
    return author.setup.problem or []


async def _weakened_tests(submission: Submission) -> list[Finding]:
    files = submission.patch.files
    return [] if submission.card.spec.changes_tests else [*weakened_tests.findings(files, files)]


async def _run(gates: Sequence[Gate], submission: Submission) -> Rework | Submission:
    for gate in gates:
        if isinstance(result := await gate(submission), Rework):
            return result
        if isinstance(result, Evidence):
            submission, result = replace(submission, evidence=result), list(result.findings)
        submission = replace(submission, findings=(*submission.findings, *result))
    return submission
