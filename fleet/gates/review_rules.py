"""What a person should see in a diff, even though it passes its checks."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

from board import globs
from fleet.config.files import FILE_NAME
from fleet.formatting import listed
from fleet.gates.findings import Finding, Severity
from fleet.git.patch import HUGE_BYTES, SUBMODULE_MODE, FileChange, Patch
from mcp_servers.redaction import Redactor

_TEST_FILE = re.compile(
    r"(^|/)(tests?|specs?|__tests__)/|(^|/)test_[^/]*$|[._](test|spec)\.\w+$|Tests?\.\w+$"
)
_NAMED_TEST = re.compile(
    r"""^\s*(?:async\s+)?def\s+(test\w*)|^func\s+(Test\w*)"""
    r"""|^\s*(?:it|test)(?:\.\w+)?[( ]\s*["'`](.+?)["'`]"""
)
# Rust's and Java's tests are marked on a line of their own, so they can only be counted.
_TEST_MARK = re.compile(r"^\s*(#\[(\w+::)?test\b|@(Parameterized)?Test\b)")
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
_SECRET_FILE = re.compile(r"(^|/)(\.env|\.env\.local|id_(rsa|ecdsa|ed25519)|\.netrc|\.pypirc)$")


@dataclass(frozen=True)
class ReviewRules:
    # Globs of the paths that a card may not change without review.
    protect: Sequence[str]
    redactor: Redactor

    def findings(self, patch: Patch) -> list[Finding]:
        if not (files := patch.files):
            return [Finding("no_change", "it changed nothing")]
        guarded = [FILE_NAME, *self.protect]
        protected = [p for f in files for p in sorted(f.paths) if globs.covers(guarded, p)]
        skipping = [file.path for file in files if _skips_tests(file)]
        secrets = [file.path for file in files if _adds_a_secret(file, self.redactor)]
        huge = [f"{f.path} ({f.size / 1e6:.0f} MB)" for f in files if f.size > HUGE_BYTES]
        submodules = [file.path for file in files if file.mode == SUBMODULE_MODE]
        return [
            *_if_any("protected_path", "it changes protected paths", protected),
            *_if_any("deleted_test", "it deletes tests", list(_deleted_tests(files))),
            *_if_any("skipped_test", "it skips tests in", skipping),
            # On the stack, a secret would be in every later card's files, and in any push of them.
            *_if_any("secret", "it adds what looks like a secret to", secrets, Severity.HOLD),
            *_if_any("huge_file", "it adds huge files", huge),
            *_if_any("submodule", "it moves submodules", submodules),
        ]


def _if_any(
    kind: str, what: str, places: Sequence[str], severity: Severity = Severity.REVIEW
) -> list[Finding]:
    return [Finding(kind, f"{what}: {listed(places)}", severity)] if places else []


def _deleted_tests(files: Sequence[FileChange]) -> Iterator[str]:
    """A test that only moved to another file is not deleted."""
    removals = [_tests(file.lines("-")) for file in files]
    # Most changes remove no test, and then the added lines need not be read.
    added = (
        _tests(line for file in files for line in file.lines("+")) if any(removals) else Counter()
    )
    for file, removed in zip(files, removals, strict=True):
        lost = removed - added
        added -= removed
        was_a_test = file.before and _TEST_FILE.search(file.before)
        if lost:
            yield from (f"{name} in {file.before}" for name in lost)
        elif was_a_test and not removed and _is_no_longer_run(file):
            yield str(file.before)


def _is_no_longer_run(file: FileChange) -> bool:
    """Whether a test file was deleted, or renamed so that a test runner would not find it."""
    if file.after is None:
        return True
    was, now = (
        _TEST_FILE.search(path.rpartition("/")[2]) for path in (file.before or "", file.after)
    )
    same_kind = (file.before or "").rpartition(".")[2] == file.after.rpartition(".")[2]
    return not (_TEST_FILE.search(file.after) and same_kind and (now or not was))


def _tests(lines: Iterable[str]) -> Counter[str]:
    tests: Counter[str] = Counter()
    for line in lines:
        if named := _NAMED_TEST.match(line):
            tests[next(filter(None, named.groups()))] += 1
        elif _TEST_MARK.match(line):
            tests["a test"] += 1
    return tests


def _skips_tests(file: FileChange) -> bool:
    def adds_more(pattern: re.Pattern[str]) -> bool:
        added, removed = (
            sum(map(bool, map(pattern.search, lines)))
            for lines in (file.lines("+"), file.lines("-"))
        )
        return added > removed

    if _TEST_SETTINGS.search(file.path):
        return adds_more(_DESELECTION) or adds_more(_SKIP)
    had_tests = file.before and (_TEST_FILE.search(file.before) or file.before.endswith(".rs"))
    return bool(had_tests) and adds_more(_SKIP)


def _adds_a_secret(file: FileChange, redactor: Redactor) -> bool:
    if file.before is None and _SECRET_FILE.search(file.path):
        return True
    secrets = redactor.secrets_in("\n".join(file.added))
    return bool(secrets and secrets - redactor.secrets_in("\n".join(file.removed)))
