"""Checks what an agent's summary says of each of its card's criteria. No I/O."""

import re
from collections.abc import Collection, Iterator, Sequence

from board.evidence import Finding, Severity
from fleet.formatting import one_line

_ANSWER = re.compile(r"^[\s*_#>-]*criterion +(\d+)[\s*_]*[:.)-][\s*_]*(.+)$", re.I | re.MULTILINE)
_NOT_DONE = re.compile(
    r"\W*(not (yet )?(done|met|implemented)|(only )?part(ial)?ly (done|met)|undone|impossible"
    r"|(it |this )?(cannot|can't|could not)( be (done|met)|(?! \w)))\b\W*",
    re.IGNORECASE,
)
_UNTESTED = re.compile(r"\W*(done\W+(but )?)?(untested|not tested|no test|done\W*$)", re.I)
_REASON = re.compile(r"^[\s*_#>-]*reason[*_]*:[\s*_]*(.+)$", re.IGNORECASE | re.MULTILINE)


def reason_in(summary: str) -> str | None:
    """Why the agent says that it changed what tests expect."""
    return one_line(" ".join(_REASON.findall(summary)), 1000) or None


def findings(criteria: Sequence[str], summary: str, passed: Collection[str]) -> Iterator[Finding]:
    """`passed` has the ids of the tests that passed, and the checks that did."""
    answers = {int(number[:9]): text.strip() for number, text in _ANSWER.findall(summary)}
    for number, criterion in enumerate(criteria, 1):
        answer, name = answers.get(number), f'"{one_line(criterion, 100)}"'
        if answer is None:
            yield _note("criterion_unanswered", f"nothing is said of the criterion {name}")
        elif word := _NOT_DONE.match(answer):
            why = f": {one_line(rest)}" if (rest := answer[word.end() :]) else ""
            yield Finding("criterion_not_done", f"its agent says that {name} is not done{why}")
        elif _UNTESTED.match(answer):
            yield _note("criterion_untested", f"no test shows the criterion {name}")
        elif not _names_one_of(answer, passed):
            text = f"the criterion {name} is said to be shown by {one_line(answer, 100)}"
            yield _note("criterion_untested", f"{text}, but no such test has passed")


def _note(kind: str, text: str) -> Finding:
    return Finding(kind, text, Severity.NOTE)


def _names_one_of(answer: str, passed: Collection[str]) -> bool:
    for each in passed:
        name = each.partition("[")[0].rpartition("::")[2]
        # A plain word, such as the name of a test called "works", may turn up in any sentence.
        edge = (r"(^|[:`'\"]|> )", r"($|[`'\".,])") if name.isalpha() else (r"(?<!\w)", r"(?!\w)")
        if name and name in answer and re.search(re.escape(name).join(edge), answer):
            return True
    return False
