"""What the gates find in work that passes its checks, and what follows for the card. No I/O."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import Enum, auto


class Severity(Enum):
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


REVIEW_REQUESTED = Finding("review_requested", "review was asked for", Severity.HOLD)


@dataclass(frozen=True, slots=True)
class Ruling:
    holds: tuple[Finding, ...] = ()
    flags: tuple[Finding, ...] = ()

    @property
    def reason(self) -> str | None:
        """Why the card is held for review, if it is."""
        return "; ".join(each.text for each in self.holds) or None

    @property
    def flag_texts(self) -> tuple[str, ...]:
        return tuple(each.text for each in self.flags)

    @property
    def is_flawless(self) -> bool:
        """Whether nothing was found in the work itself."""
        return {*self.holds, *self.flags} <= {REVIEW_REQUESTED}


def rule_on(findings: Sequence[Finding], *, reviews_after: bool) -> Ruling:
    holding = {Severity.HOLD} if reviews_after else {Severity.HOLD, Severity.REVIEW}
    return Ruling(
        holds=tuple(each for each in findings if each.severity in holding),
        flags=tuple(each for each in findings if each.severity not in holding),
    )
