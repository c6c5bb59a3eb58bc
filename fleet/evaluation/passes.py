"""Reads what passed from a test command's result, and decides what an agent's work must pass."""

import re
from collections import Counter
from collections.abc import Collection, Mapping
from typing import TypeAlias

from fleet.test_results.cases import CheckResult

# How often each test passed, by its name. Several tests may have one name.
Names: TypeAlias = Counter[str]
# For each command.
Passes: TypeAlias = Mapping[str, Names]

# Counts as one more test, which passes if the command exits with 0.
WHOLE_COMMAND = ""
# Saved tasks hold the names of tests. Raise this when the way of naming them changes.
TEST_NAMES = 2


def passed_in(result: CheckResult) -> Names:
    return Counter(
        [*([WHOLE_COMMAND] if result.ok else []), *(c.id for c in result.passed.values())]
    )


def in_both(first: Passes, second: Passes) -> Passes:
    return {command: names & second[command] for command, names in first.items()}


def in_either(first: Passes, second: Passes) -> Passes:
    return {command: names | second[command] for command, names in first.items()}


def outside(passed: Passes, sources: Collection[str]) -> Passes:
    """Without the tests in those files, such as doctests. An agent cannot know their names."""
    return {
        command: Counter({n: k for n, k in names.items() if _file_of(n) not in sources})
        for command, names in passed.items()
    }


def required(before: Passes, after: Passes) -> Passes:
    """What any right change must pass, given what passes before and after the real one.

    If the whole command passes, that covers the new tests, some of which may be in the commit's
    own source. The old ones must still be named, or exiting early would pass.
    """
    whole = Counter([WHOLE_COMMAND])
    return {
        command: names & (before[command] | whole) if WHOLE_COMMAND in names else names
        for command, names in after.items()
        if names
    }


def missing(wanted: Passes, passed: Passes) -> list[str]:
    """The tests that did not pass. A command is named only if none of its tests can be."""
    found = []
    for command, names in wanted.items():
        if lacking := names - passed[command]:
            found += [name for name in lacking if name != WHOLE_COMMAND] or [f"`{command}`"]
    return found


def _file_of(name: str) -> str:
    return re.split("::| - ", name)[0]
