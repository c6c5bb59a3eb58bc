"""What an evaluation has found so far, so that the next one need not repeat it."""

import hashlib
import json
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self, TypeVar

import msgspec

from fleet import folders
from fleet.project import Project
from mcp_servers.atomic_write import write_atomically

_Record = TypeVar("_Record")


@dataclass(frozen=True)
class Saved:
    """A folder with one record for each commit. Other settings get another folder."""

    folder: Path

    @classmethod
    def under(cls, project: Project, kind: str, settings: object) -> Self:
        digest = hashlib.sha256(json.dumps(settings, sort_keys=True).encode()).hexdigest()
        return cls(project.board_folder / "eval" / f"{kind}-{digest[:12]}")

    def get(self, commit: str, kind: type[_Record]) -> _Record | None:
        """A damaged record counts as missing, so its work is done again."""
        with suppress(OSError, ValueError, RecursionError, msgspec.ValidationError):
            # msgspec's own parser refuses the surrogates in file names that are not UTF-8.
            return msgspec.convert(json.loads(self.file(commit, "json").read_bytes()), kind)
        return None

    def put(self, commit: str, record: Any) -> None:
        self.put_text(commit, "json", json.dumps(msgspec.to_builtins(record)))

    def put_text(self, commit: str, suffix: str, text: str) -> None:
        self.folder.mkdir(parents=True, exist_ok=True)
        write_atomically(self.file(commit, suffix), text.encode(errors="surrogateescape"))

    def file(self, commit: str, suffix: str) -> Path:
        return self.folder / f"{commit[:12]}.{suffix}"

    def forget(self, commits: Iterable[str]) -> None:
        for commit in commits:
            self.file(commit, "json").unlink(missing_ok=True)

    def clear(self) -> None:
        folders.remove(self.folder)
