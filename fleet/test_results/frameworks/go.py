"""`go test`, from its verbose output."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence

from fleet.test_results.cases import Case, CaseState
from fleet.test_results.frameworks import Framework, Traces

_SPEAKER = re.compile(r"=== (?:RUN|CONT|NAME) +(\S+)")
_RESULT = re.compile(r" *--- (PASS|FAIL|SKIP): (\S+) \([\d.]+s\)")
_PACKAGE = re.compile(r"(ok|FAIL) *\t(\S+)[\t ].*")
_STATES = {"PASS": CaseState.PASSED, "FAIL": CaseState.FAILED, "SKIP": CaseState.SKIPPED}


def _read(traces: Traces) -> Iterator[Case]:
    """A package is named only after its tests."""
    results: list[tuple[str, CaseState]] = []
    said, speaker = defaultdict[str, list[str]](list), ""
    for line in traces.output.splitlines():
        if found := _SPEAKER.fullmatch(line):
            speaker = found[1]
        elif found := _RESULT.fullmatch(line):
            results.append((found[2], _STATES[found[1]]))
        elif found := _PACKAGE.fullmatch(line):
            for name, state in results:
                message = "\n".join(said[name]) if state is CaseState.FAILED else ""
                yield Case("go", found[2], name, state, message)
            if found[1] == "FAIL" and all(state is not CaseState.FAILED for _, state in results):
                yield Case("go", found[2], "", CaseState.FAILED, line)
            results, said = [], defaultdict(list)
        elif line.startswith("    "):
            said[speaker].append(line.strip())


def _select(cases: Sequence[Case]) -> str:
    names = {re.split(r"\W", case.name)[0] for case in cases}
    return f'export GOFLAGS="$GOFLAGS -test.run=^({"|".join(sorted(names))})"'


GO = Framework(
    "go",
    (".go",),
    _read,
    # Unlike -v, this means nothing to go's other commands.
    prelude='export GOFLAGS="$GOFLAGS -test.v"',
    select=_select,
    noise=r"=== (RUN|PAUSE|CONT|NAME) .*| *--- (PASS|SKIP): \S+ \([\d.]+s\)",
)
