"""Temp folders with short paths, for the sandboxes that cannot mount one at /tmp.

They are outside the pool, so a link beside the worktree records each for cleaning up after a crash.
"""

import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from fleet import folders
from mcp_servers.sandbox.short_temp import short_temp_root

_LINK = "short-tmp"
_PREFIX = "fleet-"


@contextmanager
def short_temp(slot: Path) -> Iterator[Path]:
    folder = Path(tempfile.mkdtemp(prefix=_PREFIX, dir=short_temp_root()))
    try:
        (slot / _LINK).symlink_to(folder)
        yield folder
    finally:
        _remove(slot / _LINK)


def remove_all(pool: Path) -> None:
    for slot in pool.glob("*/"):
        _remove(slot / _LINK)


def _remove(link: Path) -> None:
    with suppress(OSError):
        folder = link.readlink()
        link.unlink()
        # After a reboot, the name may be another user's.
        if folder.name.startswith(_PREFIX) and folder.lstat().st_uid == os.getuid():
            folders.remove(folder)
