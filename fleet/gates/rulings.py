"""What follows for a card from the gates' findings. No I/O."""

from collections.abc import Sequence
from dataclasses import dataclass

from board.evidence import REVIEW_REQUESTED, Finding, Severity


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
        flags=tuple(each for each in findings if each.is_doubt and each.severity not in holding),
    )
