"""Runs the gates in order. The first that wants rework ends the run."""

from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass
from functools import partial

from board.cards import Card, Work
from fleet.config.schema import Config
from fleet.gates.checks import Checks
from fleet.gates.conflicts import leftover_markers, untouched_conflicts
from fleet.gates.findings import REVIEW_REQUESTED, Finding, Ruling, rule_on
from fleet.gates.leftovers import leftover_files
from fleet.gates.review_rules import ReviewRules
from fleet.gates.reviewer import Reviewer
from fleet.gates.rework import Rework
from fleet.gates.submission import Author, Submission
from fleet.git.patch import Patch
from fleet.git.repository import Repository

Gate = Callable[[Submission], Awaitable[Rework | list[Finding]]]


@dataclass(frozen=True, slots=True)
class Passed:
    """The agent finished, and no gate sent its work back."""

    summary: str
    files: tuple[str, ...]
    head: str
    ruling: Ruling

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
    reviewer: Reviewer | None = None

    def _gates_for_edits(self) -> list[Gate]:
        return [leftover_markers, self._review_rules]

    def _gates_for(self, author: Author) -> list[Gate]:
        return [
            leftover_markers,
            partial(_working_setup, author),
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
        if isinstance(found := await _run(self._gates_for(author), submission), Rework):
            return found
        ruling = rule_on(found, reviews_after=self.config.reviews_after)
        return Passed(author.summary, submission.patch.paths, work.head, ruling)

    async def verify_edits(self, card: Card, work: Work) -> Ruling | Rework:
        """Judge what a person has changed. What was found before their edits is left out."""
        gates = self._gates_for_edits()
        if isinstance(found := await _run(gates, await self._submission(card, work)), Rework):
            return found
        if not card.branch.head:  # it came from git, so nothing has been judged to compare with
            return Ruling()
        before = await _run(gates, await self._submission(card, Work(work.base, card.branch.head)))
        new = [each for each in found if isinstance(before, Rework) or each not in before]
        return rule_on(new, reviews_after=self.config.reviews_after)

    async def _submission(self, card: Card, work: Work) -> Submission:
        return Submission(self.repository, card, work, await Patch.of(self.repository, work))

    async def _passing_checks(
        self, author: Author, submission: Submission
    ) -> Rework | list[Finding]:
        workspace, fork = author.setup.workspace, author.journal.fork
        if not (failure := await self.checks.in_worktree(workspace, submission.card, fork)):
            return []
        unchanged = "No file has changed so far. Make the change with a tool"
        return Rework.failed_check(failure, submission.patch.paths, if_none=unchanged)

    async def _review_rules(self, submission: Submission) -> list[Finding]:
        return self.rules.findings(submission.patch)

    async def _requested_review(self, submission: Submission) -> list[Finding]:
        is_requested = submission.card.spec.review or self.config.reviews_before
        return [REVIEW_REQUESTED] if is_requested else []


async def _working_setup(author: Author, _: Submission) -> Rework | list[Finding]:
    return author.setup.problem or []


async def _run(gates: Sequence[Gate], submission: Submission) -> Rework | list[Finding]:
    findings = []
    for gate in gates:
        if isinstance(result := await gate(submission), Rework):
            return result
        findings += result
    return findings
