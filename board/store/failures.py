"""SQLite's failures, in words that a user can act on."""

import shutil
import sqlite3
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from board.errors import EnvironmentProblem, FleetError, Outage
from board.store.disk import is_full

_DAMAGED = (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB)
_NO_ROOM = (sqlite3.SQLITE_FULL, sqlite3.SQLITE_IOERR)


class DamagedRow(EnvironmentProblem):
    """A row cannot be read. `Store.open` repairs the board as this passes through it."""

    def __init__(self, detail: object) -> None:
        super().__init__(f"The board is damaged ({detail}).", "`fleet doctor` repairs it.")


class DamagedFile(EnvironmentProblem):
    """SQLite cannot read the file. `Store.open` sets it aside as this passes through it."""

    def __init__(self, path: Path, detail: object) -> None:
        super().__init__(f"The board is damaged ({detail}).", "`fleet doctor` sets it aside.")
        self.path = path
        self.detail = detail


class NewerBoard(EnvironmentProblem):
    def __init__(self, evidence: str) -> None:
        super().__init__(
            f"This board was saved by a newer fleet ({evidence}).",
            "Upgrade fleet. The board was left as it is. If no newer fleet has used it, it is "
            "damaged: move fleet/board.db out of the git directory to start an empty one.",
        )


class DiskFull(Outage):
    def __init__(self, detail: object) -> None:
        super().__init__(
            f"The disk is full, or cannot be written ({detail}).",
            "Make room, with `fleet gc` for one, and run the command again. No card is lost.",
        )


def set_aside(path: Path, detail: object) -> EnvironmentProblem:
    """Move a damaged board out of the way. Returns the error that says so."""
    return EnvironmentProblem(
        f"The board is damaged ({detail}). It was set aside in {_move_away(path)}.",
        "The next command starts an empty board. All work is still in git: "
        "`git branch --list 'fleet/*'` shows it.",
    )


@contextmanager
def set_aside_if_damaged() -> Iterator[None]:
    try:
        yield
    except DamagedFile as error:
        raise set_aside(error.path, error.detail) from error


@contextmanager
def translated_failures(path: Path) -> Iterator[None]:
    """Goes around every use of the database, so that no caller meets an error of `sqlite3`."""
    try:
        yield
    except sqlite3.DatabaseError as error:
        raise _translate(error, path) from error


def is_failed_write(error: BaseException) -> bool:
    """Whether SQLite has raised this because the disk took no more."""
    return _code(error) in _NO_ROOM


def _code(error: BaseException) -> int:
    return getattr(error, "sqlite_errorcode", 0) & 0xFF


def _translate(error: sqlite3.DatabaseError, path: Path) -> FleetError:
    if is_failed_write(error) or is_full(path.parent):
        return DiskFull(f"{path}: {error}")
    if _code(error) in _DAMAGED:
        return DamagedFile(path, error)
    if "malformed JSON" in str(error):  # SQLite has no code for it
        return DamagedRow(error)
    return EnvironmentProblem(
        f"The board {path} cannot be used: {error}.",
        "Check that you may write to its folder, and that no other program holds it locked.",
    )


def folder_for_damaged(path: Path) -> Path:
    return Path(tempfile.mkdtemp(prefix="damaged-", dir=path.parent))


def _move_away(path: Path) -> Path:
    folder = folder_for_damaged(path)
    for file in path.parent.glob(f"{path.name}*"):
        shutil.move(file, folder)
    return folder
