"""A pull request's title and text."""

from collections.abc import Sequence

from fleet.formatting import count, escape_controls
from fleet.reports.markdown import literal
from fleet.views import CardView

_MAX_TEXT_CHARS = 60_000  # GitHub's limit is 65,536


def describe(cards: Sequence[CardView]) -> tuple[str, str]:
    title = cards[0].card.spec.title if cards else "Work from fleet"
    if len(cards) > 1:
        title += f", and {count(len(cards) - 1, 'more card')}"
    # A squash merge may use this text as its message. The trailers then show what was delivered.
    trailers = (f"    {v.card.spec.title}\n    Fleet-Card: {v.card.id}" for v in cards)
    details = "\n\n".join(["<details><summary>Cards</summary>", *trailers, "</details>"])
    for items in (map(_with_summary, cards), map(_item, cards), ()):
        if len(text := "\n".join([*items, "", details])) <= _MAX_TEXT_CHARS:
            break
    return escape_controls(title), escape_controls(text[:_MAX_TEXT_CHARS])


def _with_summary(view: CardView) -> str:
    summary = view.card.branch.summary
    return f"{_item(view)}\n  {literal(summary)}" if summary else _item(view)


def _item(view: CardView) -> str:
    return f"- **{literal(view.card.spec.title)}** (`{view.id}`, {view.verdict})"
