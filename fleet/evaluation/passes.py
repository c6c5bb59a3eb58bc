"""Reads what passed from a test command's result, and decides what an agent's work must pass."""

import re
from collections import Counter
from collections.abc import Collection, Mapping
from typing import TypeAlias

from mcp_servers.sandbox.launcher import Completed
from mcp_servers.sandbox.output import KEPT_BYTES

# How often each test passed, by its name. Several tests may have one name.
Names: TypeAlias = Counter[str]
# For each command.
Passes: TypeAlias = Mapping[str, Names]

# Counts as one more test, which passes if the command exits with 0.
WHOLE_COMMAND = ""
# Makes pytest name the tests that pass, and run the others even if a file cannot be imported.
PRELUDE = 'export PYTEST_ADDOPTS="$PYTEST_ADDOPTS -rfEp --continue-on-collection-errors"\n'

_PASS = re.compile(
    r"""
      PASSED\ (?P<pytest>\S.*)
    | (?:test\ )?(?P<unittest_or_cargo>\S.*)\ \.\.\.\ ok
    | ---\ PASS:\ (?P<go>\S+)\ .*
    | ok\ *\t(?P<go_package>\S+)\t.*
    | ok\ \d+\ (?:-\ )?(?!.*\#\ (?i:skip|todo))(?P<tap>\S.*)
    | [✓✔√]\ (?P<mocha_jest_vitest>\S.*)
    """,
    re.VERBOSE,
)
# A duration, a line number or a count of tests, which may differ from one run to the next.
_VARYING = re.compile(r" (\(?(# time=)?[\d.]+ ?m?s\)?$|\(line \d+\)|\(\d+ tests?[^)]*\))")
_MAX_LINE_CHARS = 1000


def passed_in(result: Completed) -> Names:
    names = Counter([WHOLE_COMMAND] if result.ok else [])
    if len(result.output.encode()) >= 2 * KEPT_BYTES:  # its middle was dropped
        return names
    for line in result.output.splitlines():
        if len(line) <= _MAX_LINE_CHARS and (found := _PASS.fullmatch(line.strip())):
            names[_VARYING.sub("", found[str(found.lastgroup)])] += 1
    return names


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
