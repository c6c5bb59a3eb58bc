"""A pull request's title and text."""

from collections.abc import Sequence
from textwrap import indent

from board.cards import Card
from board.evidence import verdict
from fleet.formatting import count, escape_controls, one_line
from fleet.git.message_text import as_subject, without_keywords
from fleet.reports.markdown import fenced, literal

_MAX_TEXT_CHARS = 60_000  # GitHub's limit is 65,536
_MAX_TITLE_CHARS = 255  # GitLab's and Gitea's limit
_MAX_CHECKS_CHARS = 2000


def describe(cards: Sequence[Card], closes: int | None = None, taken: int = 0) -> tuple[str, str]:
    """`closes` is an issue that a merge is to close. `taken` is the length of any other text."""
    more = f", and {count(len(cards) - 1, 'more card')}" if len(cards) > 1 else ""
    title = _title(cards[0]) if cards else "Work from fleet"
    title, room = one_line(title, _MAX_TITLE_CHARS - len(more)) + more, _MAX_TEXT_CHARS - taken
    # A squash merge may use this text as its message. The trailers then show what was delivered.
    trailers = map(_trailers, cards)
    details = "\n\n".join(["<details><summary>Cards</summary>", *trailers, "</details>"])
    if closes:
        details = f"Closes #{closes}\n\n{details}"
    for items in (map(_with_summary, cards), map(_item, cards), ()):
        if len(text := "\n".join([*items, "", details])) <= room:
            break
    return escape_controls(title), escape_controls(text[: max(room, 0)])


def how_tested(checks: Sequence[str]) -> str:
    if not checks:
        return "No check has run on this change."
    listed = without_keywords("\n".join(dict.fromkeys(checks)))
    return f"These checks have passed on this branch:\n\n{fenced(listed[:_MAX_CHECKS_CHARS])}"


def _with_summary(card: Card) -> str:
    lines, evidence = [_item(card)], card.branch.evidence
    lines += [f"  {_plain(card.branch.summary)}"] if card.branch.summary else []
    for finding in evidence.findings if evidence else ():
        lines.append(f"  - {'Doubt' if finding.is_doubt else 'Finding'}: {_plain(finding.heading)}")
        lines += [indent(fenced(without_keywords(finding.diff)), "    ")] if finding.diff else []
    return "\n".join(lines)


def _plain(text: str) -> str:
    return literal(without_keywords(text))


def _item(card: Card) -> str:
    grade = verdict(card.grade, is_checked=card.landing.checked)
    return f"- **{literal(_title(card))}** (`{card.id}`, {grade})"


def _trailers(card: Card) -> str:
    lines = [_title(card), f"Fleet-Card: {card.id}", f"Fleet-Change: {card.landing.identity}"]
    return "\n".join(f"    {line}" for line in lines)


def _title(card: Card) -> str:
    return as_subject(card.spec.title, by_model=card.proposed)
