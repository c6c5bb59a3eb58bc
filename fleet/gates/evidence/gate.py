"""The gate that grades a card's work, and hands a doubt to its agent once."""

from collections.abc import AsyncIterator, Collection, Iterator, Sequence
from contextlib import asynccontextmanager
from dataclasses import dataclass, field, replace

from board.concurrency import in_background
from board.evidence import Evidence, Finding, Grade, Remaining, Severity
from fleet.formatting import listed
from fleet.gates import weakened_tests
from fleet.gates.check_runs import Results
from fleet.gates.checks import Checks, RunKey
from fleet.gates.evidence import criteria, lost_tests, new_tests, old_tests, suspicions
from fleet.gates.evidence.inquiry import Inquiry, repeat
from fleet.gates.evidence.sides import Sides
from fleet.gates.rework import Rework
from fleet.gates.submission import Author, Submission
from fleet.git.patch import Patch
from fleet.test_results.cases import CheckResult
from fleet.test_results.running import FRAMEWORKS
from fleet.workspaces import SetupFailed
from mcp_servers.text import encodable
from subagents import prompt

_DOUBTED = "Not finished: the checks pass, but not with the tests as they were."


@dataclass(slots=True)
class _Runs:
    """What the runs on other trees have shown so far."""

    findings: list[Finding] = field(default_factory=list)
    # By check, the tests that the card's own list has been compared with.
    before: dict[str, CheckResult] = field(default_factory=dict)
    remaining: Remaining | None = None
    is_shown: bool = False

    @property
    def has_doubt(self) -> bool:
        return any(each.is_doubt for each in self.findings)


async def weigh(
    checks: Checks, author: Author, submission: Submission, results: Results
) -> Rework | Evidence:
    """`results` are those of the checks that have passed in the card's worktree."""
    spec, patch, config = submission.card.spec, submission.patch, checks.config
    runs, code = _Runs(), patch
    commands = config.merge_checks_for([submission.card])
    if commands and config.checks.evidence and patch.files:
        inquiry = await _inquiry(checks, author, submission, results, commands)
        runs, code = await _cross(inquiry, commands), inquiry.code
    unreported = [file for file in patch.files if not _is_reported(file.paths, runs.before)]
    weakened = weakened_tests.findings(patch.files, among=unreported)
    passed = [*results, *(key for result in results.values() for key in result.passed)]
    found = [
        *runs.findings,
        *(
            replace(each, severity=Severity.NOTE) if spec.changes_tests else each
            for each in weakened
        ),
        *criteria.findings(spec.criteria, author.summary, passed),
        *_new_flakes(results, submission.work.head),
        *suspicions.outside(spec.touches, patch.paths),
        *await suspicions.in_code(submission.repository, submission.work, code.files),
    ]
    found = [_shown(checks, each) for each in sorted(found, key=lambda f: not f.is_doubt)]
    if doubts := [each for each in found if each.is_doubt and each.repeat]:
        details = "\n\n".join(["", *(each.in_full for each in doubts), prompt.text("doubt")])
        if rework := await author.question(doubts[0].text, _DOUBTED, details):
            return rework
    grade = _grade(found, is_checked=bool(commands), is_shown=runs.is_shown)
    remaining = runs.remaining if grade is Grade.PROVEN else None
    return Evidence(grade, tuple(found), criteria.reason_in(author.summary), remaining)


@asynccontextmanager
async def crossing_ahead(
    checks: Checks, author: Author, submission: Submission
) -> AsyncIterator[None]:
    """Begin the runs that `weigh` will ask for, once the checks in the block prove slow."""
    card, config, started = submission.card, checks.config, list[RunKey]()
    commands = config.merge_checks_for([card])

    async def begin() -> None:
        await checks.turns.proved_slow.wait()
        if not (commands and config.checks.evidence and submission.patch.files):
            return
        sides = (await _inquiry(checks, author, submission, {}, commands)).sides
        own = config.worktree_checks_for(card)
        runs = [(sides.work.base, [each for each in own if each in config.merge_checks], False)]
        if sides.with_old_tests != sides.work.head:
            runs.append((sides.with_old_tests, commands, not card.spec.changes_tests))
        if sides.changes_code:
            runs.append((sides.with_old_code, own, False))
        for commit, wanted, confirm in runs:
            if key := await checks.results_ahead(commit, wanted, confirm=confirm):
                started.append(key)

    try:
        async with in_background(begin()):
            yield
    finally:
        await checks.drop_ahead(started, even_if_awaited=True)


def _grade(findings: Sequence[Finding], *, is_checked: bool, is_shown: bool) -> Grade:
    if any(each.is_doubt for each in findings):
        return Grade.DOUBTFUL
    return Grade.PROVEN if is_shown else Grade.PASSED if is_checked else Grade.UNCHECKED


async def _inquiry(
    checks: Checks, author: Author, submission: Submission, results: Results, commands: list[str]
) -> Inquiry:
    repository, spec = submission.repository, submission.card.spec
    configured = [*checks.config.checks.tests, *_documents_with_tests(results)]
    sides = await Sides.of(repository, submission.work, spec, commands, configured)
    return Inquiry(
        checks=checks,
        workspace=author.setup.workspace,
        spec=spec,
        sides=sides,
        results=results,
        tests=await Patch.of(repository, sides.tests),
        code=await Patch.of(repository, sides.code) if sides.changes_tests else submission.patch,
        flakes=await checks.store.flakes(),
    )


def _documents_with_tests(results: Results) -> set[str]:
    """Such as a README whose examples are run."""
    groups = {case.group for result in results.values() for case in result.cases.values()}
    return {group for group in groups if group.endswith((".md", ".rst", ".txt"))}


async def _cross(inquiry: Inquiry, commands: Sequence[str]) -> _Runs:
    runs = _Runs()
    try:
        await _try_old_tests(inquiry, commands, runs)
        if inquiry.sides.changes_code and not (runs.has_doubt or _is_a_rename(inquiry, runs)):
            await _try_old_code(inquiry, runs)
    except SetupFailed as error:
        text = f"its code and tests could not be tried with the base's: {error.failure.headline}"
        runs.findings.append(Finding("not_crossed", text, Severity.NOTE))
    return runs


async def _try_old_tests(inquiry: Inquiry, commands: Sequence[str], runs: _Runs) -> None:
    sides, crossed = inquiry.sides, dict[str, CheckResult]()
    if sides.with_old_tests != sides.work.head:
        confirm = not inquiry.spec.changes_tests
        crossed |= await inquiry.run(sides.with_old_tests, commands, confirm=confirm)
        runs.findings += await old_tests.findings(inquiry, crossed)
    # The project's checks have run on the base already. A card's own may not have.
    known = [each for each in inquiry.results if each in inquiry.checks.config.merge_checks]
    own = {c: result for c, result in crossed.items() if c in inquiry.results and result.passed}
    await _find_lost(inquiry, {**own, **await inquiry.run(sides.work.base, known)}, runs)


def _is_a_rename(inquiry: Inquiry, runs: _Runs) -> bool:
    """Its tests would fail on the base's code for their new names alone, which shows nothing."""
    is_excused = any(each.kind == old_tests.KIND for each in runs.findings)
    is_compared = inquiry.results.keys() <= runs.before.keys()
    return is_excused and is_compared and not inquiry.spec.changes_tests


async def _try_old_code(inquiry: Inquiry, runs: _Runs) -> None:
    sides, results = inquiry.sides, inquiry.results
    without = await inquiry.run(sides.with_old_code, list(results))
    await _find_lost(inquiry, {c: r for c, r in without.items() if c not in runs.before}, runs)
    if not (showing := new_tests.showing(inquiry, without)):
        runs.findings += new_tests.findings(inquiry, runs.before, without)
    # Only a check that lists tests can be expected to notice each function.
    elif any(result.cases for result in results.values()):
        testing = tuple(c for c, result in results.items() if result.cases or c in showing)
        seconds = sum(results[command].seconds for command in testing)
        runs.remaining = Remaining(sides.work.head, sides.with_old_code, testing, seconds)
    runs.is_shown = bool(showing)


async def _find_lost(inquiry: Inquiry, before: Results, runs: _Runs) -> None:
    confirm = not (inquiry.spec.changes_tests or runs.has_doubt)
    runs.findings += await lost_tests.findings(inquiry, before, confirm=confirm)
    runs.before |= before


def _is_reported(paths: Collection[str], before: Results) -> bool:
    """Whether the list of the base's tests speaks for this file."""
    places = {(c.framework, c.group) for result in before.values() for c in result.cases.values()}
    for framework, group in places:
        suffixes = FRAMEWORKS[framework].suffixes
        # Some frameworks name no file, and Rust's names only the root of a crate.
        names_file = group.endswith(suffixes) and framework != "cargo"
        if any(f"/{path}".endswith(f"/{group}" if names_file else suffixes) for path in paths):
            return True
    return False


def _new_flakes(results: Results, head: str) -> Iterator[Finding]:
    for command, result in results.items():
        if names := listed(result.new_flakes):
            text = f"first seen to be flaky on this card's tree, so it may add a race: {names}"
            yield Finding("new_flake", text, Severity.NOTE, repeat=repeat(head, command))


def _shown(checks: Checks, finding: Finding) -> Finding:
    """Without secrets."""
    text, diff = (
        checks.runs.redactor.redact(encodable(each)) for each in (finding.text, finding.diff)
    )
    return replace(finding, text=text, diff=diff)
