"""Writes to the terminal. All output passes through here, so that control codes get escaped."""

import json
import os
import sys
from collections.abc import Mapping, Sequence
from typing import TextIO

import typer

from fleet.formatting import escape_controls
from fleet.views.groups import Row
from fleet.views.stages import Tone

COLOURS: Mapping[Tone, str] = {
    Tone.MUTED: "dim",
    Tone.BUSY: "cyan",
    Tone.GOOD: "green",
    Tone.NEEDS_YOU: "yellow",
    Tone.BAD: "red",
}

# Plain text, or text with "bold", "dim" or a colour.
Span = str | tuple[str, str | None]


def reopen_closed_streams() -> None:
    """Open /dev/null for each standard stream that the shell closed, as `<&-` does."""
    for name, mode in (("stdin", "r"), ("stdout", "w"), ("stderr", "w")):
        if getattr(sys, name) is None:
            setattr(sys, name, open(os.devnull, mode, encoding="utf-8"))  # noqa: SIM115, PTH123


def say(*spans: Span) -> None:
    coloured = sys.stdout.isatty() and not os.environ.get("NO_COLOR")
    write(sys.stdout, "".join(_render(span, coloured) for span in spans))


def say_lines(lines: Sequence[tuple[str, Tone]]) -> None:
    for text, tone in lines:
        say((text, COLOURS.get(tone)))


def complain(text: str) -> None:
    write(sys.stderr, escape_controls(text))


def say_json(value: object, *, indent: int | None = None) -> None:
    write(sys.stdout, json.dumps(value, indent=indent))


def say_table(rows: Sequence[Sequence[str]]) -> None:
    """The first row is the heading. The first column names each row, and the rest are figures."""
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for number, (name, *figures) in enumerate(rows):
        cells = [name.ljust(widths[0]), *map(str.rjust, figures, widths[1:])]
        say(("  ".join(cells), None if number else "bold"))


def badge(view: Row) -> Span:
    return f"{view.stage.mark} {view.stage:<9}", COLOURS.get(view.stage.tone)


def indented(text: str, by: int = 4) -> str:
    return "\n".join(" " * by + line if line else "" for line in text.split("\n"))


def write(stream: TextIO, line: str, errors: str = "replace") -> None:
    try:
        stream.buffer.write(f"{line}\n".encode(stream.encoding, errors))
        stream.buffer.flush()
    except OSError as error:
        # Otherwise Python would try again as it exits, and change the exit code.
        os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())
        # If the reader has closed the pipe, as `head` does, the run must continue anyway.
        if not isinstance(error, BrokenPipeError):
            raise


def _render(span: Span, coloured: bool) -> str:
    text, style = (span, None) if isinstance(span, str) else span
    if not (coloured and style):
        return escape_controls(text)
    if style in ("bold", "dim"):
        return typer.style(
            escape_controls(text), bold=style == "bold" or None, dim=style == "dim" or None
        )
    return typer.style(escape_controls(text), fg=style)
