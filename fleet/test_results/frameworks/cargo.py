"""`cargo test`, from its output."""

import re
from collections.abc import Iterator

from fleet.test_results.cases import Case, CaseState
from fleet.test_results.frameworks import Framework, Traces

_TARGET = re.compile(r"^ +(?:Running (?:unittests )?(\S+) \(.*\)|Doc-tests \S+)$", re.MULTILINE)
_RESULT = re.compile(
    r"^test (.+?)(?: \(line \d+\))?(?: - (?:should panic|compile.*))? \.\.\. (ok|FAILED|ignored)\b",
    re.MULTILINE,
)
_MESSAGE = re.compile(r"^---- (\S+) stdout ----\n(.*?)(?=^---- |^failures:)", re.M | re.DOTALL)
_STATES = {"ok": CaseState.PASSED, "FAILED": CaseState.FAILED, "ignored": CaseState.SKIPPED}


def _read(traces: Traces) -> Iterator[Case]:
    parts = _TARGET.split(traces.output)
    for target, output in zip(parts[1::2], parts[2::2], strict=True):
        messages = dict(_MESSAGE.findall(output))
        for name, state in _RESULT.findall(output):
            yield Case("cargo", target or "", name, _STATES[state], messages.get(name, "").strip())


CARGO = Framework("cargo", (".rs",), _read)
