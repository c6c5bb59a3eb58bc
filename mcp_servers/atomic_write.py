"""Writing a file so that no crash or full disk can leave half of it."""

import os
import secrets
import stat
from contextlib import suppress
from pathlib import Path


def write_atomically(file: Path, content: bytes, *, dir_fd: int | None = None) -> None:
    """A relative path starts at the open folder `dir_fd`, if that is given."""
    temporary = file.with_name(f".fleet-{secrets.token_hex(6)}")
    descriptor = os.open(temporary, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o666, dir_fd=dir_fd)
    try:
        with os.fdopen(descriptor, "wb") as stream:
            with suppress(FileNotFoundError):  # set the mode first: the content may be private
                os.fchmod(descriptor, stat.S_IMODE(os.stat(file, dir_fd=dir_fd).st_mode))
            stream.write(content)
        os.replace(temporary, file, src_dir_fd=dir_fd, dst_dir_fd=dir_fd)
    finally:
        with suppress(FileNotFoundError):
            os.unlink(temporary, dir_fd=dir_fd)
