"""`node --test` and Mocha, from their output: TAP, or from Node 23 on a list of ticks."""

import re
from collections.abc import Iterator

from fleet.test_results.cases import Case, CaseState
from fleet.test_results.frameworks import JAVASCRIPT, Framework, Traces

_TAP_START = re.compile(r"^(TAP version \d+|1\.\.\d+\n(not )?ok 1 |(not )?ok 1 - )", re.MULTILINE)
_TAP = re.compile(
    r"^(?P<indent> *)(?:# Subtest: (?P<opens>.*)|(?P<no>not )?ok \d+ (?:- )?(?P<name>.*?)"
    r"(?P<skip> # (?i:skip|todo).*)?(?: # time=.*)?$"
    r"(?:\n +---\n(?P<details>(?:(?! +\.\.\.$)(?: .*)?\n)*) +\.\.\.$)?)",
    re.MULTILINE,
)
_LIST_END = re.compile(r"^(?:ℹ tests \d+|  \d+ passing \(.*\))$", re.MULTILINE)  # noqa: RUF001
_SUITE = re.compile(r"^( *)▶ (.*)$", re.MULTILINE)
_TICK = re.compile(
    r"^(?P<indent> *)(?P<mark>[✔✓✖⚠﹣]|(?<=  )\d+\)) "
    r"(?P<name>.*?)(?: \([\d.]+ms\))?(?P<skip> # .*)?$",
    re.MULTILINE,
)


def _read(traces: Traces) -> Iterator[Case]:
    if _TAP_START.search(traces.output):
        yield from _tap(traces.output)
    elif end := _LIST_END.search(traces.output):
        suites = {*_SUITE.findall(traces.output)}
        ticks = _TICK.finditer(traces.output, 0, end.start())
        for line in (each for each in ticks if (each["indent"], each["name"]) not in suites):
            state = CaseState.PASSED if line["mark"] in "✔✓" else CaseState.FAILED
            yield Case("node", "", line["name"], CaseState.SKIPPED if line["skip"] else state)


def _tap(output: str) -> Iterator[Case]:
    # The suites that are open, by their indentation.
    suites: dict[int, str] = {}
    for line in _TAP.finditer(output):
        depth, details = len(line["indent"]), line["details"] or ""
        suites = {indent: name for indent, name in suites.items() if indent < depth}
        if line["opens"] is not None:
            suites[depth] = line["opens"]
        elif "'subtestsFailed'" not in details and (line["no"] or "type: 'suite'" not in details):
            state = CaseState.FAILED if line["no"] else CaseState.PASSED
            state = CaseState.SKIPPED if line["skip"] else state
            name = "::".join([*suites.values(), line["name"]])
            yield Case("node", "", name, state, details if line["no"] else "")


NODE = Framework("node", JAVASCRIPT, _read)
