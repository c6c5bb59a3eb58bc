"""What a card's grade means, and what its tests show of each criterion."""

from collections.abc import Sequence
from dataclasses import dataclass

from board.cards import Card
from board.events import CardEdited, CardFinished, CardHeld, Event
from board.evidence import Finding, Grade
from fleet.formatting import one_line
from fleet.views.stages import Tone

GRADES = {
    Grade.PROVEN: (
        "The old tests hold, and something that failed without the card passes with it.",
        Tone.GOOD,
    ),
    Grade.PASSED: ("The old tests hold, and nothing shows the change.", Tone.PLAIN),
    Grade.UNCHECKED: ("No check has run on this work.", Tone.PLAIN),
    Grade.DOUBTFUL: ("The checks pass, but there is a doubt.", Tone.NEEDS_YOU),
}
_STANDINGS = {
    "criterion_not_done": ("not done", Tone.BAD),
    "criterion_untested": ("untested", Tone.NEEDS_YOU),
    "criterion_unanswered": ("not mentioned", Tone.NEEDS_YOU),
}


@dataclass(frozen=True, slots=True)
class Criterion:
    text: str
    # Empty if the work has not been judged against it.
    standing: str = ""
    tone: Tone = Tone.PLAIN


def is_about_a_criterion(finding: Finding) -> bool:
    return finding.kind in _STANDINGS


def criteria_of(card: Card, history: Sequence[Event]) -> list[Criterion]:
    """A criterion with no finding is tested, unless it may have been written after the grading."""
    evidence = card.branch.evidence
    steps = [each for each in history if isinstance(each, CardEdited | CardFinished | CardHeld)]
    is_judged = bool(evidence and steps) and not isinstance(steps[-1], CardEdited)

    def judged(text: str) -> Criterion:
        for finding in evidence.findings if evidence else ():
            if is_about_a_criterion(finding) and f'"{one_line(text, 100)}"' in finding.text:
                return Criterion(text, *_STANDINGS[finding.kind])
        return Criterion(text, "tested", Tone.GOOD) if is_judged else Criterion(text)

    return list(map(judged, card.spec.criteria))
