"""The board's colours, each with one meaning, and the helpers that all text on screen uses."""

from textual.content import Content

from fleet.formatting import MARKS, escape_controls

GOOD = "$text-success"
BAD = "$text-error"
NEEDS_YOU = "$text-warning"
BUSY = "$text-primary"
RELATED = "$text-accent"
MUTED = "$foreground 60%"

_STATUS_COLOURS = {
    "done": GOOD,
    "failed": BAD,
    "blocked": NEEDS_YOU,
    "review": NEEDS_YOU,
    "running": BUSY,
    "merging": BUSY,
}


def text(words: str, style: str = "") -> Content:
    """Literal text: markup and escape codes are displayed, not interpreted."""
    plain = Content(escape_controls(words).expandtabs(4))
    return plain.stylize(style) if style else plain


def joined(*parts: Content | None, between: str = " · ") -> Content:
    return text(between, MUTED).join([part for part in parts if part])


def colour(status: str) -> str:
    return _STATUS_COLOURS.get(status, "")


def mark(status: str) -> Content:
    return text(MARKS[status], colour(status))


def badge(status: str) -> Content:
    return text(f"{MARKS[status]} {status}", colour(status))


def clock(seconds: float) -> str:
    minutes, rest = divmod(max(int(seconds), 0), 60)
    return (
        f"{minutes}:{rest:02}" if minutes < 60 else f"{minutes // 60}:{minutes % 60:02}:{rest:02}"
    )
