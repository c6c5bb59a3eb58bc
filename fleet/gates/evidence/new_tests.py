"""Does anything that passes with the card's code fail without it?"""

from collections.abc import Iterator
from dataclasses import replace

from board.evidence import Finding, Severity
from fleet.formatting import listed
from fleet.gates.check_runs import Results
from fleet.gates.evidence import edits
from fleet.gates.evidence.inquiry import Inquiry, repeat
from fleet.test_results import files
from fleet.test_results.cases import CheckResult


def showing(inquiry: Inquiry, without: Results) -> list[str]:
    """The checks that show the change. `without` are their results on the base's code."""
    return [command for command, result in without.items() if _shows(inquiry, command, result)]


def _shows(inquiry: Inquiry, command: str, result: CheckResult) -> bool:
    if result.ok or f"`{command}`" in inquiry.flakes:
        return False
    # An untouched test that fails here has passed on the base, so it is probably flaky.
    touched = inquiry.sides.added | inquiry.sides.changed
    may_be_any = command in inquiry.spec.verify or not all(map(files.is_named_as_test, touched))
    failed = inquiry.steady(result.failed).values()
    return not result.failed or any(
        may_be_any or not files.is_named_as_test(case.group) or _is_among(case.group, touched)
        for case in failed
    )


def _is_among(group: str, paths: frozenset[str]) -> bool:
    """A framework may name files from the folder that it runs in."""
    return any(f"/{path}".endswith(f"/{group}") for path in paths)


def findings(inquiry: Inquiry, before: Results, without: Results) -> Iterator[Finding]:
    """What looks like proof and is none, for a card whose change nothing shows."""
    commit = inquiry.sides.with_old_code
    for command, result in without.items():
        old = before[command].cases if command in before else result.cases
        new = [case for key, case in result.passed.items() if key not in old]
        if new and len(result.cases) > len(old):
            text = f"new tests pass without the change too: {listed([c.id for c in new], 5)}"
            finding = Finding("idle_test", text, Severity.NOTE, repeat=repeat(commit, command))
            yield replace(edits.placed(finding, inquiry.tests.files, new[0].function), diff="")
        elif result.ok and not result.cases and command in inquiry.spec.verify:
            text = f"its check `{command}` passes without the change too"
            yield Finding("idle_check", text, Severity.NOTE, repeat=repeat(commit, command))
