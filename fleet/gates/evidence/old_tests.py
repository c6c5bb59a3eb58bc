"""Do the base's tests pass on the card's code?"""

import re
from collections.abc import AsyncIterator, Iterable, Sequence
from dataclasses import replace

from board.evidence import Finding, Severity
from fleet.formatting import listed
from fleet.gates.check_runs import Results
from fleet.gates.evidence import edits, renames
from fleet.gates.evidence.inquiry import Inquiry, repeat
from fleet.gates.evidence.lost_tests import is_a_test
from fleet.gates.evidence.sides import read
from fleet.git.patch import FileChange
from fleet.test_results import files
from fleet.test_results.cases import Case, CheckResult
from mcp_servers.languages import language_of

KIND = "old_test_fails"
_MAX_FINDINGS = 10
_LOW_COVERAGE = re.compile(r"(?i)coverage.*(not reached|less than|not m\w+t\b)|threshold.*not met")


async def findings(inquiry: Inquiry, crossed: Results) -> list[Finding]:
    """`crossed` are the results of the card's code with the base's test side."""
    found = []
    # One change can fail thousands of tests, so each file's edits are judged once.
    old_names: dict[str | None, set[str] | None] = {}
    for command, result in crossed.items():
        again = repeat(inquiry.sides.with_old_tests, command)
        messages = (case.message for case in result.failed.values())
        missing = renames.missing_in("\n".join([result.output, *messages]))
        async for name, case in _failures(inquiry, command, result):
            suspects, group = _suspects(inquiry.tests.files, case), case.group if case else None
            text = f"{name} fails without the card's changes to the tests"
            finding = Finding(KIND, text, inquiry.severity, repeat=again)
            # If it fails in another way, it may now import a correct copy of broken code.
            if renames.missing_in(case.message) if case and is_a_test(case) else missing:
                if group not in old_names:
                    old_names[group] = await _old_names_in_use(inquiry, suspects)
                # If an old name still works, `== OK` may have become `== FAILED`.
                if (in_use := old_names[group]) is not None and in_use <= missing:
                    text += ", which change only names and imports"
                    finding = replace(finding, text=text, severity=Severity.NOTE)
            found.append((finding, suspects, case, name))
    found.sort(key=lambda each: not each[0].is_doubt)
    shown = [
        edits.placed(finding, suspects, case.function if case else "")
        for finding, suspects, case, _ in found[: _MAX_FINDINGS + 1]
    ]
    if names := [name for *_, name in found[_MAX_FINDINGS:]]:
        shown[-1] = replace(shown[-1], text=f"more old tests fail: {listed(names)}", diff="")
    return shown


async def _failures(
    inquiry: Inquiry, command: str, result: CheckResult
) -> AsyncIterator[tuple[str, Case | None]]:
    """Each failed function, with its first failed row. With none, the check is the one test."""
    if not result.failed and await _fails_as_a_whole(inquiry, command, result):
        yield f"`{command}`", None
    rows: dict[str, list[Case]] = {}
    for case in inquiry.steady(result.failed).values():
        if case.group not in inquiry.sides.added:
            rows.setdefault(replace(case, name=case.name.partition("[")[0]).id, []).append(case)
    for function, (first, *more) in rows.items():
        yield function if more else first.id, first


async def _fails_as_a_whole(inquiry: Inquiry, command: str, result: CheckResult) -> bool:
    if result.ok or f"`{command}`" in inquiry.flakes:
        return False
    others = [path for path in inquiry.sides.changed if not files.is_test(path)]
    # Only the new tests can cover the new code. A card that changes settings may lower the bar.
    if result.passed and not others and _LOW_COVERAGE.search(result.output):
        return False
    own = inquiry.results.get(command)
    edits_old = any(file.before and file.removed for file in inquiry.tests.files)
    if not (own and own.cases) and (edits_old or any(path in command for path in others)):
        return True
    # A check that cannot pass on the base may just be waiting for the card's new tests.
    return (await inquiry.run(inquiry.sides.work.base, [command]))[command].ok


def _suspects(changes: Sequence[FileChange], case: Case | None) -> list[FileChange]:
    """The changed files that may have made the test pass: its own, and those that tests share."""
    own = [file for file in changes if case and case.group in file.paths]
    shared = [file for file in changes if file not in own and not files.is_named_as_test(file.path)]
    others = [file for file in changes if file not in shared and file.before]
    return [*(own or others), *shared] or list(changes)


async def _old_names_in_use(inquiry: Inquiry, suspects: Sequence[FileChange]) -> set[str] | None:
    """The names that these files have replaced and the code still has. None if they do more."""
    code, tests = [f for f in inquiry.code.files if language_of(f.path)], inquiry.sides.tests
    in_paths = {word for file in code for path in file.paths for word in re.findall(r"\w+", path)}
    changed = renames.names_in(line for f in code for line in (*f.added, *f.removed)) | in_paths
    judged = [file for file in suspects if not _is_new_data(file)]
    others = [file for file in inquiry.tests.files if file not in suspects]
    old_names = renames.replaced_names(
        await _texts(inquiry, tests.base, (file.before for file in judged)),
        await _texts(inquiry, tests.head, (file.after for file in judged)),
        await _texts(inquiry, tests.head, (file.after for file in others)),
        changed,
    )
    if old_names is None:
        return None
    now = await _texts(inquiry, tests.head, (file.after for file in code))
    kept = renames.names_in(line for text in now.values() for line in text.splitlines())
    return old_names & kept


def _is_new_data(file: FileChange) -> bool:
    is_data = files.is_test(file.path) and not files.is_settings(file.path)
    return is_data and not (file.before or language_of(file.path))


async def _texts(inquiry: Inquiry, commit: str, paths: Iterable[str | None]) -> dict[str, str]:
    repository = inquiry.checks.repository
    return {path: await read(repository, commit, path) or "" for path in paths if path}
