"""The board's colours, each with one meaning, and the helpers that all text on screen uses."""

from textual.content import Content

from fleet.formatting import MARKS, escape_controls

GOOD = "$text-success"
BAD = "$text-error"
NEEDS_YOU = "$text-warning"
BUSY = "$text-primary"
RELATED = "$text-accent"
MUTED = "$foreground 60%"

FLAG = "⚑"
# A mark for each status, and for each stage that says more than its status does.
STAGE_MARKS = MARKS | {
    "pausing": MARKS["running"],
    "paused": "‖",
    "to merge": MARKS["ready"],
    "to review": MARKS["review"],
    "landed": MARKS["done"],
    "approved": "+",
    "in a PR": "↗",
    "delivered": "●",
}

_STAGE_COLOURS = {
    **dict.fromkeys(("done", "landed", "approved", "in a PR", "delivered"), GOOD),
    **dict.fromkeys(("blocked", "paused", "review", "to review"), NEEDS_YOU),
    **dict.fromkeys(("running", "pausing", "merging"), BUSY),
    "failed": BAD,
}


def text(words: str, style: str = "") -> Content:
    """Literal text: markup and escape codes are displayed, not interpreted."""
    plain = Content(escape_controls(words).expandtabs(4))
    return plain.stylize(style) if style else plain


def joined(*parts: Content | None, between: str = " · ") -> Content:
    return text(between, MUTED).join([part for part in parts if part])


def colour(stage: str) -> str:
    return _STAGE_COLOURS.get(stage, "")


def mark(stage: str) -> Content:
    return text(STAGE_MARKS[stage], colour(stage))


def badge(stage: str) -> Content:
    return text(f"{STAGE_MARKS[stage]} {stage}", colour(stage))


def clock(seconds: float) -> str:
    minutes, rest = divmod(max(int(seconds), 0), 60)
    return (
        f"{minutes}:{rest:02}" if minutes < 60 else f"{minutes // 60}:{minutes % 60:02}:{rest:02}"
    )
