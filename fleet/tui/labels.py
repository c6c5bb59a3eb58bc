"""What every screen says about a card, beside its stage."""

from textual.content import Content

from fleet.api.live_board import LiveBoard
from fleet.formatting import count, one_line
from fleet.tui import styles
from fleet.views import CardView

_FINDING_LINES = 8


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


def findings(view: CardView) -> list[Content]:
    """As many as leave room for the diff. `fleet show` has them all."""
    lines, said = [], view.reason or ""
    for finding in view.findings:
        heading = finding.place if finding.text in said else finding.heading
        lines.append(styles.text(one_line(heading), styles.NEEDS_YOU if finding.is_doubt else ""))
        lines += [styles.text(f"  {line}", styles.MUTED) for line in finding.diff.splitlines()]
    if len(lines) > _FINDING_LINES:
        lines[_FINDING_LINES - 1 :] = [styles.text(f"… more: fleet show {view.id}", styles.MUTED)]
    if (evidence := view.card.branch.evidence) and evidence.reason:
        lines.append(styles.text(f"Its agent: {one_line(evidence.reason, 400)}"))
    return lines
