"""Fitting text into a model's window."""

import io
import re
from collections.abc import Callable
from typing import Any

DEFAULT_ROOM = 24_000  # characters for one tool result, where the window allows
MAX_DEPTH = 100
_STRAY_BYTE = re.compile("[\udc80-\udcff]")


def lines_of(text: str) -> list[str]:
    """With their ends. Only a line feed ends one, as for git and for compilers."""
    return io.StringIO(text, newline="\n").readlines()


def map_texts(value: Any, change: Callable[[str], str]) -> Any:
    """A JSON value with each of its texts changed, keys too."""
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


def cut(text: str, room: int, advice: str = "") -> str:
    """Keep the head and the tail: a log's cause is mostly in one, and its verdict in the other."""
    if len(text) <= room:
        return text
    head, tail = text[: room // 3], text[-(room * 2 // 3) :]
    return (
        f"{head}\n[… {len(text) - len(head) - len(tail):,} characters left out{advice} …]\n{tail}"
    )


def printable(text: str) -> str:
    """Show each byte that could not be decoded as the replacement character."""
    return _STRAY_BYTE.sub("\ufffd", text)


def encodable(text: str) -> str:
    """JSON can hold half of a character. Halves that belong together are joined."""
    return text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
