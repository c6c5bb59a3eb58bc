"""The text of a reply that is still streaming. It goes to a file for each card, not the board."""

from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from fleet.project import Project


@dataclass(frozen=True, slots=True)
class LiveOutputFile:
    """The text is only for display, so errors in writing or reading it are ignored."""

    path: Path

    @classmethod
    def of(cls, project: Project, card_id: str) -> Self:
        (folder := project.board_folder / "drafts").mkdir(exist_ok=True)
        return cls(folder / card_id)

    def add(self, text: str) -> None:
        with suppress(OSError), self.path.open("ab") as file:
            file.write(text.encode(errors="replace"))

    def clear(self) -> None:
        with suppress(OSError):
            self.path.unlink()

    def read(self) -> str:
        with suppress(OSError):
            return self.path.read_bytes().decode(errors="replace")
        return ""
