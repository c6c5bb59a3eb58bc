"""Does each test of the base still run, in its place or under a new name?"""

from collections import Counter
from collections.abc import Callable, Collection, Hashable, Iterator

from board.evidence import Finding
from fleet.formatting import count, listed
from fleet.gates.checks import Results
from fleet.gates.evidence import edits
from fleet.gates.evidence.inquiry import Inquiry, repeat
from fleet.test_results.cases import Case, CheckResult

KIND = "lost_test"


def lost(before: CheckResult, after: CheckResult, flakes: Collection[str] = ()) -> list[Case]:
    """The tests that passed before, and that nothing which passes now stands in for."""
    passed = after.passed
    missing = {k: c for k, c in before.passed.items() if k not in passed and k not in flakes}
    # One that is still listed has been skipped or has failed, and not renamed.
    stopped = [case for key, case in missing.items() if key in after.cases]
    gone = [case for key, case in missing.items() if key not in after.cases]
    new = [case for key, case in passed.items() if key not in before.cases]
    groups = {case.group for case in after.cases.values()}
    functions = {(case.group, case.function) for case in after.cases.values()}
    old_groups = {case.group for case in before.cases.values()}
    likenesses: list[tuple[Callable[[Case], Hashable], Callable[[Case], bool]]] = [
        (lambda c: c.name.rpartition("::")[2], lambda _: True),  # moved
        (lambda c: c.function, lambda _: True),  # a row with other values
        (lambda c: c.group, lambda c: (c.group, c.function) not in functions),  # renamed
        (lambda c: c.group in groups & old_groups, lambda c: c.group not in groups),  # both
    ]
    for key, may_pair in likenesses:
        pairs = Counter(map(key, filter(may_pair, gone))) & Counter(map(key, new))
        gone, new = _without(gone, pairs, key, may_pair), _without(new, pairs, key, lambda _: True)
    return [*stopped, *gone]


def _without(
    cases: list[Case],
    pairs: Counter[Hashable],
    key: Callable[[Case], Hashable],
    may_pair: Callable[[Case], bool],
) -> list[Case]:
    left, rest = pairs.copy(), []
    for case in cases:
        if may_pair(case) and left[key(case)] > 0:
            left[key(case)] -= 1
        else:
            rest.append(case)
    return rest


async def findings(inquiry: Inquiry, before: Results, *, confirm: bool) -> list[Finding]:
    """With `confirm`, a clean checkout has to show the loss too."""
    found: list[Finding] = []
    head = inquiry.sides.work.head
    for command, result in inquiry.results.items():
        if command not in before or not (cases := lost(before[command], result, inquiry.flakes)):
            continue
        if confirm:
            again = (await inquiry.run(head, [command]))[command]
            twice = set(lost(before[command], again))
            cases = [case for case in cases if case in twice]
        found += _findings(inquiry, command, cases, is_silent=not result.cases)
    return found


def _findings(
    inquiry: Inquiry, command: str, cases: list[Case], *, is_silent: bool
) -> Iterator[Finding]:
    if not cases:
        return
    names, first = listed([case.id for case in cases], 5), cases[0]
    text = f"{count(len(cases), 'test')} of the base did not run or pass: {names}"
    if is_silent:
        text = f"`{command}` no longer reports any test. On the base it ran {names}"
    changes = inquiry.tests.files or inquiry.code.files
    own = [file for file in changes if first.group in file.paths]
    hunks = edits.most_telling(
        (h for f in own or changes for h in edits.hunks_of(f)), first.function
    )
    path, line = (hunks[0].path, hunks[0].line) if hunks else (changes[0].path, None)
    again = repeat(inquiry.sides.work.head, command)
    yield Finding(KIND, text, inquiry.severity, path, line, again, edits.shown(hunks))
