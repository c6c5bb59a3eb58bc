"""What the gates have found in a card's work, and how far its checks vouch for it."""

from dataclasses import dataclass
from enum import StrEnum, auto
from typing import Any

from board.shapes import Shape


class Severity(StrEnum):
    # It is shown with the card, and stops nothing.
    NOTE = auto()
    # The card lands, and its delivery waits for an approval.
    FLAG = auto()
    # The card waits for a person. Under review = "after", this is a flag instead.
    REVIEW = auto()
    # The card waits for a person under any setting.
    HOLD = auto()


@dataclass(frozen=True, slots=True)
class Finding:
    # The rule that found it, such as "secret".
    kind: str
    text: str
    severity: Severity = Severity.REVIEW
    path: str | None = None
    line: int | None = None
    # If it came from a run, the command that repeats it.
    repeat: str | None = None
    # The lines that it is about, as they were (-) and as they are (+).
    diff: str = ""

    @property
    def is_doubt(self) -> bool:
        return self.severity is not Severity.NOTE

    @property
    def place(self) -> str:
        return ":".join(str(part) for part in (self.path, self.line) if part)

    @property
    def heading(self) -> str:
        return f"{self.place}: {self.text}" if self.place else self.text

    @property
    def in_full(self) -> str:
        return f"{self.heading}\n{self.diff}".rstrip()


REVIEW_REQUESTED = Finding("review_requested", "review was asked for", Severity.HOLD)


class Grade(StrEnum):
    """From the best to the worst."""

    # The old tests hold, and something that failed without the card passes with it.
    PROVEN = auto()
    # The old tests hold, and nothing shows the change.
    PASSED = auto()
    UNCHECKED = auto()
    DOUBTFUL = auto()

    @property
    def rank(self) -> int:
        return list(Grade).index(self)


def verdict(grade: Grade | None, *, is_checked: bool) -> Grade:
    """That of a landed card. One that landed with no agent's work, or long ago, has no grade."""
    return grade or (Grade.PASSED if is_checked else Grade.UNCHECKED)


@dataclass(frozen=True, slots=True)
class Remaining:
    """What is left to try after the card has finished: its changed functions, one at a time."""

    # The card's code, with and without its work. Both have the card's tests.
    head: str
    without: str
    commands: tuple[str, ...]
    # How long those took.
    seconds: float


@dataclass(frozen=True, slots=True)
class Evidence:
    grade: Grade
    findings: tuple[Finding, ...] = ()
    # Why the agent changed what tests expect, in its own words.
    reason: str | None = None
    remaining: Remaining | None = None
    # Only for a card that `--each` made.
    shape: Shape | None = None

    @property
    def in_brief(self) -> str:
        number = len(self.findings)
        return f"{self.grade}, {number} finding{'s' * (number > 1)}" if number else self.grade

    def as_json(self) -> dict[str, Any]:
        """Users script against these fields."""
        keys = ("kind", "text", "path", "line", "repeat", "diff")
        findings = [
            {**{key: getattr(each, key) for key in keys}, "doubt": each.is_doubt}
            for each in self.findings
        ]
        complete = not self.remaining
        return {
            "grade": self.grade,
            "findings": findings,
            "reason": self.reason,
            "complete": complete,
        }

    @property
    def needs_no_reading(self) -> bool:
        return self.grade is Grade.PROVEN and not (self.findings or self.remaining)
