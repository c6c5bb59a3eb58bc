"""Where to put a temp folder so that a Unix socket fits in it.

A socket's path has at most 103 bytes on macOS and 107 on Linux. Tools use much of that for their
own folders and names.
"""

import os
import tempfile
from pathlib import Path

_MAX_BYTES = 24


def short_temp_root() -> Path:
    """The user's temp folder if its path is short, and otherwise /tmp if that is writable."""
    usual = Path(tempfile.gettempdir()).resolve()
    if len(bytes(usual)) > _MAX_BYTES and os.access("/tmp", os.W_OK):
        return Path("/tmp").resolve()
    return usual
