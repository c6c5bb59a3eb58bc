"""Reads a diff for deleted and skipped tests. It serves where no run has listed the tests."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence

from board.evidence import Finding
from fleet.formatting import listed
from fleet.git.patch import FileChange
from fleet.test_results.files import TEST_START, is_named_as_test, is_test

_SKIP = re.compile(
    r"\bmark\.(skip|skipif|xfail)\b|\bpytest\.(skip|xfail|importorskip)\("
    r"|@(unittest\.)?(skip\w*|expectedFailure)"
    r"|\bskipTest\(|\bSkipTest\b|\b(it|test|describe)\.(skip|only|todo)\b|\bx(it|test|describe)\("
    r"|\bt\.Skip(f|Now)?\(|#\[ignore\b|@(Disabled|Ignore)\b|\b__test__\s*=\s*False"
)
_DESELECTION = re.compile(r"\bcollect_ignore|--deselect\b|--ignore[= -]|\btestPathIgnorePatterns\b")
_TEST_SETTINGS = re.compile(
    r"(^|/)(conftest\.py|pytest\.ini|tox\.ini"
    r"|setup\.cfg|pyproject\.toml|package\.json|jest\.config\.\w+)$"
)


def findings(files: Sequence[FileChange], among: Sequence[FileChange]) -> Iterator[Finding]:
    """Only the files `among` are judged, but a test may have moved to any of `files`."""
    if deleted := list(_deleted_tests(files, among)):
        names = listed([name for name, _ in deleted])
        yield Finding("deleted_test", f"it deletes tests: {names}", path=deleted[0][1])
    if skipping := [file.path for file in among if _skips_tests(file)]:
        yield Finding("skipped_test", f"it skips tests in: {listed(skipping)}", path=skipping[0])


def _deleted_tests(
    files: Sequence[FileChange], among: Sequence[FileChange]
) -> Iterator[tuple[str, str]]:
    """A test that only moved to another file is not deleted."""
    removals = [_tests(file.lines("-")) for file in among]
    # Most changes remove no test, and then the added lines need not be read.
    added = (
        _tests(line for file in files for line in file.lines("+")) if any(removals) else Counter()
    )
    for file, removed in zip(among, removals, strict=True):
        lost = removed - added
        added -= removed
        was_a_test = file.before and is_test(file.before)
        if lost:
            yield from ((f"{name} in {file.before}", file.path) for name in lost)
        elif was_a_test and not removed and _is_no_longer_run(file):
            yield str(file.before), file.path


def _is_no_longer_run(file: FileChange) -> bool:
    """Whether a test file was deleted, or renamed so that a test runner would not find it."""
    if file.after is None:
        return True
    was, now = (is_named_as_test(path) for path in (file.before or "", file.after))
    same_kind = (file.before or "").rpartition(".")[2] == file.after.rpartition(".")[2]
    return not (is_test(file.after) and same_kind and (now or not was))


def _tests(lines: Iterable[str]) -> Counter[str]:
    # Rust's and Java's tests are marked on a line of their own, so they can only be counted.
    starts = filter(None, map(TEST_START.match, lines))
    return Counter(next(filter(None, start.groups()), "a test") for start in starts)


def _skips_tests(file: FileChange) -> bool:
    def adds_more(pattern: re.Pattern[str]) -> bool:
        added, removed = (
            sum(map(bool, map(pattern.search, lines)))
            for lines in (file.lines("+"), file.lines("-"))
        )
        return added > removed

    if _TEST_SETTINGS.search(file.path):
        return adds_more(_DESELECTION) or adds_more(_SKIP)
    had_tests = file.before and (is_test(file.before) or file.before.endswith(".rs"))
    return bool(had_tests) and adds_more(_SKIP)
