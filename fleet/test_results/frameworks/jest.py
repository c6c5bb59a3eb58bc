"""Jest and Vitest, which `hooks/node.cjs` makes write the same JSON."""

import json
import re
import shlex
from collections.abc import Iterator, Sequence

from fleet.test_results.cases import Case, CaseState
from fleet.test_results.frameworks import JAVASCRIPT, Framework, Traces

_STATES = {"passed": CaseState.PASSED, "failed": CaseState.FAILED}


def _read(traces: Traces) -> Iterator[Case]:
    for report in traces.named("jest-"):
        for file in json.loads(report)["testResults"]:
            path, tests = str(file["name"]), file["assertionResults"]
            for test in tests:
                name = "::".join([*test["ancestorTitles"], test["title"]])
                state = _STATES.get(test["status"], CaseState.SKIPPED)
                yield Case("jest", path, name, state, "\n".join(test["failureMessages"] or ()))
            if file["status"] == "failed" and all(test["status"] != "failed" for test in tests):
                yield Case("jest", path, "", CaseState.FAILED, str(file["message"]))


def _select(cases: Sequence[Case]) -> str:
    pattern = "|".join(re.sub(r"[^\w ]", ".*", case.function) or "." for case in cases)
    return f"export FLEET_JEST_TESTS={shlex.quote(pattern)}"


JEST = Framework(
    "jest",
    JAVASCRIPT,
    _read,
    prelude='export NODE_OPTIONS="$NODE_OPTIONS --require \\"$FLEET_REPORTS/hooks/node.cjs\\""',
    select=_select,
    noise=r"(Test results|JSON report) written to.*/jest-\d+",
)
