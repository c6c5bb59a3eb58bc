"""Makes a change of refs outlast a power cut, with the objects that the refs lead to.

Git can flush the content of an object or a ref, but never the folder that gives it its name.
"""

import os
import re
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from board.store.disk import flush

# On macOS, git's default method leaves the data in the drive's own cache.
SETTINGS = {"core.fsync": "objects,reference", "core.fsyncMethod": "fsync"}

_MOVES_REFS = ("update-ref", "fetch")
_REF = re.compile(r"\brefs/\S+")
_CLOCK_STEP_NS = 20_000_000  # a folder's time of change can lag behind the clock by a tick


class Flusher:
    def __init__(self, git_dir: Path) -> None:
        self._git_dir = git_dir
        # Each process flushes what it has written itself.
        self._flushed_at = time.time_ns()

    @contextmanager
    def around(self, args: tuple[str, ...], stdin: str | bytes) -> Iterator[None]:
        """Wraps a git command. The objects go first, or a ref could name one that was lost."""
        if args[0] not in _MOVES_REFS:
            yield
            return
        self._flush_objects()
        yield
        if args[0] == "fetch":
            self._flush_objects()
        refs = _REF.findall(" ".join([*args, os.fsdecode(stdin)]))
        folders = {folder for ref in refs for folder in Path(ref).parents} | {Path("reftable")}
        flush(*(self._git_dir / folder for folder in sorted(folders, reverse=True)))

    def _flush_objects(self) -> None:
        objects, began = self._git_dir / "objects", time.time_ns()
        # There are 256 folders, and a `Path` for each would take longer than the look at it.
        for folder in (*os.scandir(objects), objects):
            with suppress(FileNotFoundError):  # the user's `git gc` removes empty ones
                if folder.stat().st_mtime_ns >= self._flushed_at - _CLOCK_STEP_NS:
                    flush(Path(folder))
        self._flushed_at = began
