"""A test's outcome, and the result of a check that ran tests."""

import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from enum import StrEnum, auto

from mcp_servers.sandbox.launcher import Completed
from mcp_servers.text import cut

_NAMED, _EXPLAINED, _MESSAGE_CHARS = 30, 3, 3000


class CaseState(StrEnum):
    PASSED = auto()
    FAILED = auto()
    SKIPPED = auto()


@dataclass(frozen=True, slots=True)
class Case:
    framework: str
    # Its file where the framework says, and else its class or package, if any.
    group: str
    # Empty if the whole group failed to load.
    name: str
    state: CaseState
    message: str = ""

    @property
    def id(self) -> str:
        return "::".join(filter(None, [self.group, self.name]))

    @property
    def function(self) -> str:
        """Its own name, with no class or parameters."""
        return re.sub(r"(?s)\[.*", "", self.name).rpartition("::")[2]


@dataclass(frozen=True, slots=True)
class CheckResult(Completed):
    # By id. Empty if no framework reported, and then the exit code says all.
    cases: Mapping[str, Case] = field(default_factory=dict)
    seconds: float = 0
    # The tests that this check has shown, for the first time, to pass and fail on one tree.
    new_flakes: tuple[str, ...] = ()

    def having(self, state: CaseState) -> dict[str, Case]:
        return {key: case for key, case in self.cases.items() if case.state is state}

    @property
    def passed(self) -> dict[str, Case]:
        return self.having(CaseState.PASSED)

    @property
    def failed(self) -> dict[str, Case]:
        return self.having(CaseState.FAILED)


def failed_first(result: CheckResult, redact: Callable[[str], str]) -> str:
    """The failed tests and their messages, which a long log would bury."""
    if result.ok or not (failed := list(result.failed.values())):
        return ""
    lines = [f"{len(failed):,} failed:"]
    for number, case in enumerate(failed[:_NAMED]):
        lines.append(f"FAILED {redact(case.id)}")
        if number < _EXPLAINED and case.message:
            lines.append(cut(redact(case.message).strip("\n"), _MESSAGE_CHARS))
    return "\n".join(lines)


def by_id(cases: Iterable[Case]) -> dict[str, Case]:
    """Tests that share an id are numbered, so that the loss of one shows."""
    found: dict[str, Case] = {}
    repeats: dict[str, int] = {}
    for case in cases:
        count = repeats[case.id] = repeats.get(case.id, 0) + 1
        found[case.id if count == 1 else f"{case.id} #{count}"] = case
    return found
