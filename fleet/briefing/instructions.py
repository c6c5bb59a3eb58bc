"""The size limit that rules files and skills share."""

from pathlib import Path

from board.errors import InvalidInput

_MAX_BYTES = 2_000_000


def check_size(file: Path) -> None:
    """A model is sent the whole file, so a huge one is a mistake."""
    if file.stat().st_size > _MAX_BYTES:
        raise InvalidInput(
            f"{file} is too large for a prompt: the limit is {_MAX_BYTES // 1_000_000} MB.",
            "Shorten it, and move the details to files that it names.",
        )
