"""The text of a reply that is still streaming. It goes to a file for each card, not the board."""

import asyncio
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Self

from fleet.project import Project

# Writing each token by itself would cost more than the rest of a turn.
_WRITE_EVERY_SECONDS = 0.2


@dataclass(slots=True)
class LiveOutputFile:
    """The text is only for display, so errors in writing or reading it are ignored."""

    path: Path
    _unwritten: list[str] = field(default_factory=list)

    @classmethod
    def of(cls, project: Project, card_id: str) -> Self:
        (folder := project.board_folder / "drafts").mkdir(exist_ok=True)
        return cls(folder / card_id)

    def add(self, text: str) -> None:
        if not self._unwritten:
            asyncio.get_running_loop().call_later(_WRITE_EVERY_SECONDS, self._write)
        self._unwritten.append(text)

    def replace(self, text: str) -> None:
        self._unwritten.clear()
        with suppress(OSError):
            self.path.write_bytes(text.encode(errors="replace"))

    def clear(self) -> None:
        self._unwritten.clear()
        with suppress(OSError):
            self.path.unlink()

    def read(self) -> str:
        with suppress(OSError):
            return self.path.read_bytes().decode(errors="replace")
        return ""

    def _write(self) -> None:
        if text := "".join(self._unwritten):
            with suppress(OSError), self.path.open("ab", buffering=0) as file:
                file.write(text.encode(errors="replace"))
        self._unwritten.clear()
