"""pytest, through its own JUnit report, and unittest, through `hooks/sitecustomize.py`."""

import json
import re
import shlex
from collections.abc import Iterator, Sequence

from fleet.test_results.cases import Case, CaseState
from fleet.test_results.frameworks import Framework, Traces, junit

# Otherwise one file that cannot be imported keeps all tests from running.
KEEP_GOING = 'export PYTEST_ADDOPTS="$PYTEST_ADDOPTS --continue-on-collection-errors"'


def _read_pytest(traces: Traces) -> Iterator[Case]:
    for report in traces.named("pytest-"):
        for element, state, message in junit.elements(report):
            file, owner = element.get("file", ""), element.get("classname", "")
            if not (name := element.get("name")):  # the run was interrupted in this test
                continue
            module = file.removesuffix(".py").replace("/", ".")
            if not owner:
                yield Case("pytest", file or name, "", state, message)
            elif f"{owner}.".startswith(f"{module}."):
                classes = owner.removeprefix(module).split(".")[1:]
                yield Case("pytest", file, "::".join([*classes, name]), state, message)
            else:  # it is inherited from another file
                yield Case("pytest", owner, name, state, message)


def _select_pytest(cases: Sequence[Case]) -> str:
    words = {
        re.findall(r"\w+", case.function or case.group.removesuffix(".py"))[-1] for case in cases
    }
    option = shlex.join(["-k", " or ".join(sorted(words))])
    return f'export PYTEST_ADDOPTS="$PYTEST_ADDOPTS {option}"'


def _count_unittest(output: str) -> Iterator[Case]:
    """A check that sets PYTHONPATH hides the hook. Its summary still shows a loss of tests."""
    passed = 0
    for ran, left_out in re.findall(r"(?m)^Ran (\d{1,6}) tests? in .*\n\nOK(.*)", output):
        passed += int(ran) - sum(map(int, re.findall(r"\d{1,6}", left_out)))
    for number in range(1, passed + 1):
        yield Case("unittest", "", f"unnamed test {number}", CaseState.PASSED)


def _read_unittest(traces: Traces) -> Iterator[Case]:
    if not traces.reports:
        yield from _count_unittest(traces.output)
    for report in traces.named("unittest-"):
        for line in report.splitlines():
            group, name, state, message = map(str, json.loads(line))
            yield Case("unittest", group, name, CaseState(state), message)


def _select_unittest(cases: Sequence[Case]) -> str:
    return f"export FLEET_UNITTESTS={shlex.quote(' '.join(f'*{c.function}' for c in cases))}"


PYTEST = Framework(
    "pytest",
    (".py",),
    _read_pytest,
    # pytest itself expands the last variable. The hook sets it, so that each run has its own file.
    prelude='export PYTEST_ADDOPTS="$PYTEST_ADDOPTS -o junit_family=xunit1 -o junit_logging=no '
    r'\"--junitxml=$FLEET_REPORTS/pytest-\$FLEET_PYTHON\""',
    select=_select_pytest,
    noise=r"-* ?generated xml file: .*/pytest-.*",
)
UNITTEST = Framework(
    "unittest",
    (".py",),
    _read_unittest,
    prelude='export PYTHONPATH="$FLEET_REPORTS/hooks${PYTHONPATH:+:$PYTHONPATH}"',
    select=_select_unittest,
)
