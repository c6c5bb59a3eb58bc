"""Stores what a model may want to `read` again: images, and the full text of cut results."""

import hashlib
import re
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from board.messages import Image
from board.store.disk import flush
from mcp_servers import images
from mcp_servers.atomic_write import write_atomically
from mcp_servers.errors import ToolFailure
from mcp_servers.text import cut

NAME_START = "output:"
_NAME = re.compile(rf"{NAME_START}([0-9a-f]{{10}}(?:\.png|\.jpeg)?)")
_MAX_LINE_CHARS = 1000  # longer lines are wrapped, so that even a small page holds one


@dataclass(frozen=True, slots=True)
class OutputStore:
    folder: Path

    def keep(self, text: str) -> str:
        """Store the text, and return a path for `read`. Equal texts get the same path."""
        return self._keep(_wrapped(text).encode(errors="replace"))

    def keep_image(self, content: bytes) -> Image:
        """Raises `ToolFailure` if the image cannot be read."""
        content, kind = images.prepared(content)
        return Image(self._keep(content, f".{kind}"), *images.size_of(content))

    def fit(self, text: str, max_chars: int) -> str:
        if len(text) <= max_chars:
            return text
        line = _wrapped(text[: max_chars // 3]).count("\n") + 1
        return cut(text, max_chars, f'. To see them: read(path="{self.keep(text)}", offset={line})')

    def fetch(self, path: str) -> str | Image | None:
        """None if the path does not name a stored output."""
        if not _NAME.fullmatch(path):
            return None
        if (content := self.content(path)) is None:
            raise ToolFailure(f"{path} is not kept. Make the call that gave it again.")
        if "." in path:
            return Image(path, *images.size_of(content))
        return content.decode(errors="replace")

    def content(self, path: str) -> bytes | None:
        try:
            named = _NAME.fullmatch(path)
            return (self.folder / named[1]).read_bytes() if named else None
        except FileNotFoundError:
            return None

    def images_among(self, wanted: Iterable[Image]) -> dict[Image, bytes]:
        """The content of those that are still kept."""
        return {image: content for image in wanted if (content := self.content(image.path))}

    def keep_only_for(self, texts: Iterable[str]) -> None:
        """Delete each output that these texts do not mention, directly or through another."""
        unused = {file.name: file for file in self.folder.glob("*")}
        named = [name for text in texts for name in _NAME.findall(text)]
        while named:
            if file := unused.pop(named.pop(), None):
                named += _NAME.findall(file.read_text("utf-8", "replace"))
        for file in unused.values():
            file.unlink()

    def _keep(self, content: bytes, suffix: str = "") -> str:
        name = hashlib.sha256(content).hexdigest()[:10] + suffix
        self.folder.mkdir(exist_ok=True)
        write_atomically(self.folder / name, content)
        flush(self.folder / name, self.folder)  # the board is about to name it
        return NAME_START + name


def _wrapped(text: str) -> str:
    step = _MAX_LINE_CHARS
    lines = text.split("\n")
    return "\n".join(
        line[at : at + step] for line in lines for at in range(0, len(line) or 1, step)
    )
