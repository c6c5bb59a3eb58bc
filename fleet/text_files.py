"""Reading the text files that users write."""

import codecs
from pathlib import Path

from board.errors import InvalidInput


def decode(content: bytes) -> str:
    """Text from UTF-8 or UTF-16, with or without a mark, or else from Windows' code page."""
    if content.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        text = content.decode("utf-16", "replace")
    elif content[:2].count(0) == 1:
        text = content.decode("utf-16-le" if content[0] else "utf-16-be", "replace")
    else:
        try:
            text = content.decode("utf-8-sig")
        except UnicodeDecodeError:
            text = content.decode("cp1252", "replace")
    return text.replace("\r\n", "\n").replace("\r", "\n")


def read_text(path: Path) -> str:
    try:
        return decode(path.read_bytes())
    except OSError as error:
        raise InvalidInput(f"Cannot read {path}: {error.strerror}.", "Check the path.") from error
