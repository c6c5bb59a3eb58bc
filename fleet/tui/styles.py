"""The board's colours, each with one meaning, and the helpers that all text on screen uses."""

from textual.content import Content

from fleet.formatting import escape_controls
from fleet.views.stages import Stage, Tone

GOOD = "$text-success"
BAD = "$text-error"
NEEDS_YOU = "$text-warning"
BUSY = "$text-primary"
RELATED = "$text-accent"
MUTED = "$foreground 60%"

FLAG = "⚑"
COLOURS = {
    Tone.PLAIN: "",
    Tone.MUTED: MUTED,
    Tone.BUSY: BUSY,
    Tone.GOOD: GOOD,
    Tone.NEEDS_YOU: NEEDS_YOU,
    Tone.BAD: BAD,
}


def text(words: str, style: str = "") -> Content:
    """Literal text: markup and escape codes are displayed, not interpreted."""
    plain = Content(escape_controls(words).expandtabs(4))
    return plain.stylize(style) if style else plain


def joined(*parts: Content | None, between: str = " · ") -> Content:
    return text(between, MUTED).join([part for part in parts if part])


def toned(words: str, tone: Tone) -> Content:
    return text(words, COLOURS[tone])


def mark(stage: Stage) -> Content:
    return toned(stage.mark, stage.tone)


def badge(stage: Stage) -> Content:
    return toned(f"{stage.mark} {stage}", stage.tone)


def clock(seconds: float) -> str:
    minutes, rest = divmod(max(int(seconds), 0), 60)
    return (
        f"{minutes}:{rest:02}" if minutes < 60 else f"{minutes // 60}:{minutes % 60:02}:{rest:02}"
    )
