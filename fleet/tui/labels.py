"""What every screen says about a card, beside its stage."""

from textual.content import Content

from fleet.api.live_board import LiveBoard
from fleet.formatting import count, one_line
from fleet.tui import styles
from fleet.views import CardView


def base(view: CardView, state: LiveBoard) -> Content | None:
    """The branch that the card goes to, unless that is the usual one."""
    if view.base == state.default_base:
        return None
    return styles.text(f"→ {one_line(view.base)}", styles.RELATED)


def flag_count(view: CardView) -> Content | None:
    if not (found := view.card.branch.flags):
        return None
    return styles.text(f"{styles.FLAG} {count(len(found), 'flag')}", styles.NEEDS_YOU)


def flags(view: CardView) -> list[Content]:
    return [
        styles.text(f"{styles.FLAG} {one_line(flag, 400)}", styles.NEEDS_YOU)
        for flag in view.card.branch.flags
    ]
