"""Checks on the command line's arguments, beyond the types and ranges that Typer enforces."""

import math
import sys
from collections.abc import Iterable
from contextlib import nullcontext
from pathlib import Path

from board.errors import InvalidInput
from fleet import text_files

MAX_BODY_BYTES = 4_000_000


def check_arguments(values: Iterable[object]) -> None:
    """Refuse values that no command can use. A path may hold any bytes, so paths pass."""
    for value in values:
        if isinstance(value, list | tuple):
            check_arguments(value)
        elif isinstance(value, float) and math.isnan(value):  # it passes every range check
            raise InvalidInput("nan is not a number.", "Give a number, such as 30.")
        elif isinstance(value, str) and not _is_text(value):
            raise InvalidInput(
                f"The argument {value[:40]!r} holds a NUL or bytes that are not UTF-8.",
                "Give it as UTF-8 text.",
            )


def _is_text(value: str) -> bool:
    # Python hands over bytes that are not UTF-8 as lone surrogates.
    return "\0" not in value and value.encode(errors="replace").decode() == value


def read_file(path: Path, max_bytes: int) -> bytes:
    """`-` is standard input. Reading stops one byte past the limit, since a pipe may never end."""
    try:
        with nullcontext(sys.stdin.buffer) if str(path) == "-" else path.open("rb") as file:
            return file.read(max_bytes + 1)
    except OSError as error:
        raise InvalidInput(f"Cannot read {path}: {error.strerror}.", "Check the path.") from error


def read_body_file(path: Path) -> str:
    if len(content := read_file(path, MAX_BODY_BYTES)) > MAX_BODY_BYTES:
        name = "standard input" if str(path) == "-" else path
        raise InvalidInput(
            f"The body from {name} is larger than {MAX_BODY_BYTES // 1_000_000} MB.",
            "Commit the long text to the repository, and name its file in the body.",
        )
    return text_files.decode(content)
