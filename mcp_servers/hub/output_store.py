"""Stores the full text of truncated results, so that a model can `read` it page by page."""

import hashlib
import re
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from mcp_servers.atomic_write import write_atomically
from mcp_servers.builtin import ToolFailure
from mcp_servers.text import cut

NAME_START = "output:"
_NAME = re.compile(rf"{NAME_START}([0-9a-f]{{10}})")
_MAX_LINE_CHARS = 1000  # longer lines are wrapped, so that even a small page holds one


@dataclass(frozen=True, slots=True)
class OutputStore:
    folder: Path

    def keep(self, text: str) -> str:
        """Store the text, and return a path for `read`. Equal texts get the same path."""
        content = _wrapped(text).encode(errors="replace")
        digest = hashlib.sha256(content).hexdigest()[:10]
        self.folder.mkdir(exist_ok=True)
        write_atomically(self.folder / digest, content)
        return NAME_START + digest

    def fit(self, text: str, max_chars: int) -> str:
        if len(text) <= max_chars:
            return text
        line = _wrapped(text[: max_chars // 3]).count("\n") + 1
        return cut(text, max_chars, f'. To see them: read(path="{self.keep(text)}", offset={line})')

    def fetch(self, path: str) -> str | None:
        """The stored text, or None if the path does not name a stored output."""
        if not (named := _NAME.fullmatch(path)):
            return None
        try:
            return (self.folder / named[1]).read_bytes().decode(errors="replace")
        except FileNotFoundError:
            raise ToolFailure(f"{path} is not kept. Make the call that gave it again.") from None

    def keep_only_for(self, texts: Iterable[str]) -> None:
        """Delete each output that these texts do not mention, directly or through another."""
        unused = {file.name: file for file in self.folder.glob("*")}
        named = [name for text in texts for name in _NAME.findall(text)]
        while named:
            if file := unused.pop(named.pop(), None):
                named += _NAME.findall(file.read_text("utf-8", "replace"))
        for file in unused.values():
            file.unlink()


def _wrapped(text: str) -> str:
    step = _MAX_LINE_CHARS
    lines = text.split("\n")
    return "\n".join(
        line[at : at + step] for line in lines for at in range(0, len(line) or 1, step)
    )
