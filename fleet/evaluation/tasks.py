"""A commit as a task, or the reason why it is none."""

from collections import Counter
from dataclasses import dataclass
from enum import StrEnum

from board.cards import MAX_TEXT_CHARS, MAX_TITLE_CHARS, Spec
from fleet.evaluation.passes import WHOLE_COMMAND, Passes, missing
from fleet.formatting import one_line

_ALONE = "\n\nNobody can answer a question, so decide for yourself."


@dataclass(frozen=True, slots=True)
class Task:
    commit: str
    parent: str
    message: str
    # The test files that the commit changes.
    tests: list[str]
    # The names of the tests, or else the commands, that fail without the commit's change.
    failing: list[str]
    # For each command: what passes with the change, and the part of that which any work must pass.
    passing: dict[str, dict[str, int]]
    required: dict[str, dict[str, int]]
    # How long the commands take on the commit.
    seconds: float

    @property
    def subject(self) -> str:
        return subject_of(self.message)

    def failures_in(self, passed: Passes) -> list[str]:
        """Empty if the work that passed these solves the task."""
        required, passing = (
            {command: Counter(names) for command, names in each.items()}
            for each in (self.required, self.passing)
        )
        return missing(passing, passed) if missing(required, passed) else []

    def spec(self, checks: list[str]) -> Spec:
        """The agent's card. A check that even the real commit fails would only mislead it."""
        message = self.message.strip().partition("\n")[2][: MAX_TEXT_CHARS - len(_ALONE)]
        body = f"{message}{_ALONE}".strip()
        passing = (check for check in checks if WHOLE_COMMAND in self.passing.get(check, ()))
        return Spec(self.subject, body, verify=tuple(passing))


class Reason(StrEnum):
    """Why a commit is left out. Users' scripts rely on the values."""

    MERGE = "merge"
    NO_PARENT = "no_parent"
    NO_MESSAGE = "no_message"
    NO_TESTS = "no_tests"
    NO_CODE = "no_code"
    LEAKED = "leaked"
    SETUP_FAILS = "setup_fails"
    FAILS_AFTER = "fails_after"
    PASSES_BEFORE = "passes_before"
    FLAKY = "flaky"

    @property
    def text(self) -> str:
        return _TEXTS[self]


_TEXTS = {
    Reason.MERGE: "a merge, whose commits are looked at one by one",
    Reason.NO_PARENT: "this clone has no commit before it",
    Reason.NO_MESSAGE: "it has no message",
    Reason.NO_TESTS: "it adds or changes no test file",
    Reason.NO_CODE: "it changes only tests, their settings or manifests",
    Reason.LEAKED: "agents could read its change in an installed or copied file",
    Reason.SETUP_FAILS: "it cannot be set up",
    Reason.FAILS_AFTER: "tests fail even with its change, and it fixes none",
    Reason.PASSES_BEFORE: "its tests pass without its change",
    Reason.FLAKY: "its tests gave another result when they ran again",
}


@dataclass(frozen=True, slots=True)
class LeftOut:
    commit: str
    subject: str
    reason: Reason
    # The end of a failure's output, or the path of a leak.
    detail: str = ""


def subject_of(message: str) -> str:
    return one_line(message.strip().partition("\n")[0], MAX_TITLE_CHARS)
