"""Helpers for the text and JSON that go to and from models."""

import io
import re
from collections.abc import Callable
from typing import Any

DEFAULT_RESULT_CHARS = (
    24_000  # the most characters in one tool result, if the context window allows
)
MAX_DEPTH = 100
_STRAY_BYTE = re.compile("[\udc80-\udcff]")
# A terminal's control sequences, commands such as links, and choices of character set.
_TERMINAL_CODE = re.compile(r"\x1b(?:\[[0-?]*[ -/]*[@-~]|\][^\a\x1b\n]*(?:\a|\x1b\\)|[()][0-9A-B])")


def lines_of(text: str) -> list[str]:
    """Split into lines, with their ends. As in git, only a line feed ends a line."""
    return io.StringIO(text, newline="\n").readlines()


def map_texts(value: Any, change: Callable[[str], str]) -> Any:
    """Apply `change` to every string in a JSON value, keys included."""
    if isinstance(value, dict):
        return {change(key): map_texts(each, change) for key, each in value.items()}
    if isinstance(value, list):
        return [map_texts(each, change) for each in value]
    return change(value) if isinstance(value, str) else value


def is_too_deep(value: Any) -> bool:
    """Whether a JSON value is nested so deeply that code which walks it could run out of stack."""
    level = [value]
    for _ in range(MAX_DEPTH):
        containers = (each for each in level if isinstance(each, dict | list))
        level = [
            x for each in containers for x in (each.values() if isinstance(each, dict) else each)
        ]
    return bool(level)


def cut(text: str, max_chars: int, advice: str = "") -> str:
    """Drop the middle of a long text. A log usually has the cause first and the result last."""
    if len(text) <= max_chars:
        return text
    head, tail = text[: max_chars // 3], text[-(max_chars * 2 // 3) :]
    return (
        f"{head}\n[… {len(text) - len(head) - len(tail):,} characters left out{advice} …]\n{tail}"
    )


def printable(text: str) -> str:
    """Show each byte that could not be decoded as the replacement character."""
    return text if text.isascii() else _STRAY_BYTE.sub("\ufffd", text)


def without_terminal_codes(text: str) -> str:
    return _TERMINAL_CODE.sub("", text)


def encodable(text: str) -> str:
    """Join surrogate pairs, and replace the lone surrogates that JSON allows."""
    if text.isascii():
        return text
    return text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
