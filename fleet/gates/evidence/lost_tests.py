"""Does each test of the base still run, in its place or under a new name?"""

from collections import Counter
from collections.abc import Callable, Collection, Hashable, Iterable, Iterator

from board.evidence import Finding
from fleet.formatting import count, listed
from fleet.gates.check_runs import Results
from fleet.gates.evidence import edits
from fleet.gates.evidence.inquiry import Inquiry, repeat
from fleet.test_results.cases import Case, CaseState, CheckResult
from fleet.test_results.files import TEST_START
from fleet.test_results.running import FRAMEWORKS

KIND = "lost_test"


def lost(
    before: CheckResult,
    after: CheckResult,
    flakes: Collection[str] = (),
    intact: Collection[str] = (),
) -> list[Case]:
    """The tests that ran before, and that nothing which passes now stands in for.

    The functions in `intact` are still in the source as they were named, so they are not renamed.
    """
    ran = {
        key: case
        for key, case in before.cases.items()
        if case.state is not CaseState.SKIPPED and key not in flakes
    }
    if not after.cases:
        return list(ran.values())
    passed = after.passed
    missing = {key: case for key, case in ran.items() if key not in passed and is_a_test(case)}
    # One that is still listed has been skipped or has failed, and not renamed.
    stopped = [case for key, case in missing.items() if key in after.cases]
    gone = [case for key, case in missing.items() if key not in after.cases]
    new = [case for key, case in passed.items() if key not in before.cases and is_a_test(case)]
    # Moved, and then a row with other values.
    gone, new = _unpaired(gone, new, lambda case: case.name.rpartition("::")[2])
    gone, new = _unpaired(gone, new, lambda case: case.function)
    functions = {(case.group, case.function) for case in after.cases.values()}
    functions |= {(case.group, case.function) for case in gone if case.function in intact}
    stopped += [case for case in gone if (case.group, case.function) in functions]
    gone = [case for case in gone if (case.group, case.function) not in functions]
    # Renamed, and then renamed along with its file.
    kept = {c.group for c in after.cases.values()} & {c.group for c in before.cases.values()}
    gone, new = _unpaired(gone, new, lambda case: case.group)
    gone, new = _unpaired(gone, new, lambda case: case.group if case.group in kept else None)
    return [*stopped, *gone]


def is_a_test(case: Case) -> bool:
    """A file that fails to load is listed too, and so is one that ends Node before its tests."""
    is_file = " " not in case.name and case.name.endswith(FRAMEWORKS[case.framework].suffixes)
    return bool(case.name) and not is_file


def _unpaired(
    gone: list[Case], new: list[Case], likeness: Callable[[Case], Hashable]
) -> tuple[list[Case], list[Case]]:
    """Both lists, without the tests that have one like them in the other."""

    def rest(cases: list[Case], others: list[Case]) -> Iterator[Case]:
        left = Counter(map(likeness, others))
        for case in cases:
            left[likeness(case)] -= 1
            if left[likeness(case)] < 0:
                yield case

    return list(rest(gone, new)), list(rest(new, gone))


async def findings(inquiry: Inquiry, before: Results, *, confirm: bool) -> list[Finding]:
    """With `confirm`, a clean checkout has to show the loss too."""
    found = []
    for command, earlier in before.items():
        result = inquiry.results[command]
        absent = {case.function for key, case in earlier.cases.items() if key not in result.cases}
        intact = await _intact(inquiry, absent)
        if (cases := lost(earlier, result, inquiry.flakes, intact)) and confirm:
            again = await inquiry.run(inquiry.sides.work.head, [command])
            twice = set(lost(earlier, again[command], intact=intact))
            cases = [case for case in cases if case in twice]
        found += [_finding(inquiry, command, cases)] if cases else []
    return found


async def _intact(inquiry: Inquiry, names: Collection[str]) -> set[str]:
    """Those of the tests whose first lines the card has left alone."""
    if not (patterns := "\n".join(filter(str.strip, names))):
        return set()
    search = ("grep", "-hIF", "-f-", inquiry.sides.work.head)
    lines = (await inquiry.checks.repository.git.try_run(*search, stdin=patterns)).text
    changes = (*inquiry.tests.files, *inquiry.code.files)
    removed = (line for file in changes for line in file.lines("-"))
    return _tests_begun(lines.split("\n")) - _tests_begun(removed)


def _tests_begun(lines: Iterable[str]) -> set[str]:
    starts = filter(None, map(TEST_START.match, lines))
    return {name for start in starts for name in start.groups() if name}


def _finding(inquiry: Inquiry, command: str, cases: list[Case]) -> Finding:
    names, first = listed([case.id for case in cases], 5), cases[0]
    text = f"{count(len(cases), 'test')} of the base did not run or pass: {names}"
    if not inquiry.results[command].cases:
        text = f"`{command}` no longer reports any test. On the base it ran {names}"
    changes = inquiry.tests.files or inquiry.code.files
    own = [file for file in changes if first.group in file.paths]
    finding = Finding(KIND, text, inquiry.severity, repeat=repeat(inquiry.sides.work.head, command))
    return edits.placed(finding, own or changes, first.function)
