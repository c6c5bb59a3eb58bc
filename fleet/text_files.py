"""Reading the text files that users write."""

from pathlib import Path

from board.errors import InvalidInput
from mcp_servers.encoding import Encoding
from mcp_servers.text import printable


def decode(content: bytes) -> str:
    """The text of a file, with every line end turned into a line feed."""
    text = printable(Encoding.of(content).decode(content))
    return text.replace("\r\n", "\n").replace("\r", "\n")


def read_text(path: Path) -> str:
    try:
        return decode(path.read_bytes())
    except OSError as error:
        raise InvalidInput(f"Cannot read {path}: {error.strerror}.", "Check the path.") from error
