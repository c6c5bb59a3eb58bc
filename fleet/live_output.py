"""A reply that is still being written. It goes to a file for each card, not to the board."""

from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from fleet.project import Project


@dataclass(frozen=True, slots=True)
class LiveOutputFile:
    """It is only there to be watched, so a failure to write or read it is no one's problem."""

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
