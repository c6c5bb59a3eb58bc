"""The disk under the board and the repository: whether it has room, and flushing it."""

import errno
import os
from contextlib import suppress
from pathlib import Path

# The last is for a limit on the size of a file, as `ulimit -f` sets.
NO_ROOM = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)
# A write that fails gives back what it had taken, so a full disk may show a little room.
_LAST_BYTES = 128 * 1024
_LAST_FILES = 4


def is_full(folder: Path) -> bool:
    """For a failure that does not say why. Some file systems count no blocks, or no files."""
    try:
        disk = os.statvfs(folder)
    except OSError:
        return False
    lacks_bytes = disk.f_blocks > 0 and disk.f_bavail * disk.f_frsize < _LAST_BYTES
    return lacks_bytes or (disk.f_files > 0 and disk.f_favail < _LAST_FILES)


def flush(*paths: Path) -> None:
    """Make each file's content, or each folder's list of names, outlast a power cut."""
    for path in paths:
        with suppress(FileNotFoundError, NotADirectoryError, PermissionError):
            descriptor = os.open(path, os.O_RDONLY | os.O_NONBLOCK)
            try:
                os.fsync(descriptor)
            except OSError as error:
                if error.errno not in (errno.EINVAL, errno.ENOTSUP):  # some cannot flush a folder
                    raise
            finally:
                os.close(descriptor)
