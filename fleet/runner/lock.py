"""The runner's lock: only one process at a time may move a repository's fleet branches."""

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from filelock import FileLock, Timeout

from board.errors import Refused
from fleet.project import Project

# Seconds. Long enough for a process that is only testing the lock to release it.
_TIMEOUT = 0.25


class AlreadyRunning(Refused):
    def __init__(self, pid: str) -> None:
        super().__init__(
            f"Another fleet process (process id {pid}) is running this board.",
            "Cards that you add join its run. Wait for it, or end a run with `fleet stop`.",
        )


@contextmanager
def exclusive(project: Project) -> Iterator[None]:
    try:
        held = _lock(project).acquire(timeout=_TIMEOUT)
    except Timeout:
        raise AlreadyRunning(str(_last_holder(project) or "unknown")) from None
    with held:
        (pid_file := project.board_folder / "runner.pid").write_text(str(os.getpid()))
        try:
            yield
        finally:
            pid_file.unlink(missing_ok=True)  # or the next holder could be taken for this one


def holder(project: Project) -> int | None:
    """The id of the process that holds the lock."""
    try:
        with _lock(project).acquire(blocking=False):
            return None
    except Timeout:
        return _last_holder(project)


def _lock(project: Project) -> FileLock:
    return FileLock(project.board_folder / "runner.lock", thread_local=False)


def _last_holder(project: Project) -> int | None:
    with suppress(OSError, ValueError):
        return int((project.board_folder / "runner.pid").read_text())
    return None
