"""Do the base's tests pass on the card's code?"""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

from board.evidence import Finding, Severity
from fleet.formatting import listed
from fleet.gates.checks import Results
from fleet.gates.evidence import edits
from fleet.gates.evidence.inquiry import Inquiry, repeat
from fleet.git.patch import FileChange
from fleet.test_results import files
from fleet.test_results.cases import Case, CheckResult

KIND = "old_test_fails"
_MAX_FINDINGS = 10


async def findings(inquiry: Inquiry, crossed: Results) -> list[Finding]:
    """`crossed` are the results of the card's code with the base's test side."""
    found = []
    for command, result in crossed.items():
        failed = [
            c for c in inquiry.steady(result.failed).values() if c.group not in inquiry.sides.added
        ]
        if not result.failed and await _fails_as_a_whole(inquiry, command, result):
            found.append(await _finding(inquiry, command, f"`{command}` fails", None))
        for case, rows in _by_function(failed):
            name = (
                case.id.removesuffix(case.name) + case.name.partition("[")[0]
                if rows > 1
                else case.id
            )
            found.append(await _finding(inquiry, command, f"{name} fails", case))
    found.sort(key=lambda each: not each.is_doubt)
    if rest := found[_MAX_FINDINGS:]:
        names = listed([each.text.partition(" fails")[0] for each in rest])
        return [
            *found[:_MAX_FINDINGS],
            replace(rest[0], text=f"more old tests fail: {names}", diff=""),
        ]
    return found


async def _fails_as_a_whole(inquiry: Inquiry, command: str, result: CheckResult) -> bool:
    """A check that cannot pass on the base may just be waiting for the card's new tests."""
    if result.ok or f"`{command}`" in inquiry.flakes:
        return False
    own = inquiry.results.get(command)
    edits_old = any(file.before and file.removed for file in inquiry.tests.files)
    is_script_changed = any(
        not files.is_test(path) and path in command for path in inquiry.sides.changed
    )
    if not (own and own.cases) and (edits_old or is_script_changed):
        return True
    return (await inquiry.run(inquiry.sides.work.base, [command]))[command].ok


def _by_function(cases: Iterable[Case]) -> Iterator[tuple[Case, int]]:
    """The first of each function's failed rows, and how many there are."""
    rows: dict[tuple[str, str], list[Case]] = {}
    for case in cases:
        rows.setdefault((case.group, case.name.partition("[")[0]), []).append(case)
    return ((each[0], len(each)) for each in rows.values())


async def _finding(inquiry: Inquiry, command: str, what: str, case: Case | None) -> Finding:
    suspects = _suspects(inquiry.tests.files, case)
    hunks = (hunk for file in suspects for hunk in edits.hunks_of(file))
    telling = edits.most_telling(hunks, case.function if case else "")
    severity, text = inquiry.severity, f"{what} without the card's changes to the tests"
    if await _only_follows_renames(inquiry, suspects):
        severity, text = Severity.NOTE, f"{text}, which change only names and imports"
    path = telling[0].path if telling else next((file.path for file in suspects), None)
    again = repeat(inquiry.sides.with_old_tests, command)
    line = telling[0].line if telling else None
    return Finding(KIND, text, severity, path, line, again, edits.shown(telling))


def _suspects(changes: Sequence[FileChange], case: Case | None) -> list[FileChange]:
    """The changed files that may have made the test pass: its own, and those that tests share."""
    own = [file for file in changes if case and case.group in file.paths]
    shared = [file for file in changes if file not in own and not files.is_named_as_test(file.path)]
    others = [file for file in changes if file not in shared and file.before]
    return [*(own or others), *shared] or list(changes)


async def _only_follows_renames(inquiry: Inquiry, suspects: Sequence[FileChange]) -> bool:
    """An old name must be gone from the code. Or `== OK` could become `== FAILED` unseen."""
    code = inquiry.code.files
    lines = (line for file in code for sign in ("+", "-") for line in file.lines(sign))
    in_paths = {word for file in code for path in file.paths for word in re.findall(r"\w+", path)}
    if (renames := edits.renames(suspects, edits.names_in(lines) | in_paths)) is None:
        return False
    if not (old_names := [f"-e{old}" for old, _ in renames if old not in in_paths]):
        return True
    paths = [
        f":(literal){file.after}"
        for file in code
        if file.after and not file.path.endswith((".md", ".rst"))
    ]
    git = inquiry.checks.repository.git
    found = await git.try_run("grep", "-qwF", *old_names, inquiry.sides.work.head, "--", *paths)
    return found.status == 1
