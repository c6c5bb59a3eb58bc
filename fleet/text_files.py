"""Reading the text files that users write."""

from pathlib import Path
from typing import BinaryIO

from board.errors import InvalidInput
from mcp_servers.encoding import Encoding
from mcp_servers.text import printable

MAX_BYTES = 20_000_000


def decode(content: bytes) -> str:
    """The text of a file, with every line end turned into a line feed."""
    text = printable(Encoding.of(content).decode(content))
    return text.replace("\r\n", "\n").replace("\r", "\n")


def read_text(path: Path, limit: int = MAX_BYTES) -> str:
    try:
        with path.open("rb") as file:
            return read_stream(file, str(path), limit)
    except OSError as error:
        raise InvalidInput(f"Cannot read {path}: {error.strerror}.", "Check the path.") from error


def read_stream(stream: BinaryIO, name: str, limit: int = MAX_BYTES) -> str:
    """Reading stops at the limit, because a pipe or a device may never end."""
    content = stream.read(limit + 1)
    if len(content) > limit:
        raise InvalidInput(
            f"{name} is too large: the limit is {limit // 1_000_000} MB.",
            "Check that it is the right file, or shorten it.",
        )
    return decode(content)
