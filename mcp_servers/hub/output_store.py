"""Where a text that a model was not shown whole is kept, for it to `read` page by page."""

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
_LONGEST_LINE = 1000  # so that a page of any window holds at least one


@dataclass(frozen=True, slots=True)
class OutputStore:
    folder: Path

    def keep(self, text: str) -> str:
        """Returns the path to read it by, which is the same for the same text."""
        content = _wrapped(text).encode(errors="replace")
        digest = hashlib.sha256(content).hexdigest()[:10]
        self.folder.mkdir(exist_ok=True)
        write_atomically(self.folder / digest, content)
        return NAME_START + digest

    def fit(self, text: str, room: int) -> str:
        if len(text) <= room:
            return text
        line = _wrapped(text[: room // 3]).count("\n") + 1
        return cut(text, room, f'. To see them: read(path="{self.keep(text)}", offset={line})')

    def fetch(self, path: str) -> str | None:
        """None for a path that is not one of the shelf's."""
        if not (named := _NAME.fullmatch(path)):
            return None
        try:
            return (self.folder / named[1]).read_bytes().decode(errors="replace")
        except FileNotFoundError:
            raise ToolFailure(f"{path} is not kept. Make the call that gave it again.") from None

    def keep_only_for(self, texts: Iterable[str]) -> None:
        """Delete all that these do not name, and that nothing they name does."""
        spare = {file.name: file for file in self.folder.glob("*")}
        named = [name for text in texts for name in _NAME.findall(text)]
        while named:
            if file := spare.pop(named.pop(), None):
                named += _NAME.findall(file.read_text("utf-8", "replace"))
        for file in spare.values():
            file.unlink()


def _wrapped(text: str) -> str:
    step = _LONGEST_LINE
    lines = text.split("\n")
    return "\n".join(
        line[at : at + step] for line in lines for at in range(0, len(line) or 1, step)
    )
