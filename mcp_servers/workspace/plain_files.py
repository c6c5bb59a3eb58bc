"""Reading and writing at a path that `paths.py` has resolved, following no symlink.

A card's background process could otherwise swap one in, and so reach outside the sandbox.
"""

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from mcp_servers.atomic_write import write_atomically

# Linux can pass through a folder that it may not list.
_FOLDER = getattr(os, "O_PATH", os.O_RDONLY) | os.O_DIRECTORY | os.O_NOFOLLOW


def read(file: Path) -> bytes:
    with _opened(file) as descriptor, os.fdopen(descriptor, "rb", closefd=False) as stream:
        return stream.read(os.fstat(descriptor).st_size)


def names_in(folder: Path) -> list[str]:
    """Sorted, with a slash after each folder."""
    with _opened(folder) as descriptor, os.scandir(descriptor) as entries:
        ordered = sorted(entries, key=lambda entry: entry.name)
        return [f"{entry.name}/" if _is_folder(entry) else entry.name for entry in ordered]


def write(file: Path, content: bytes) -> None:
    with _entered(file.parent, create=True) as folder:
        write_atomically(Path(file.name), content, dir_fd=folder)
    if file.suffix == ".py":
        _drop_bytecode(file)


def _drop_bytecode(source: Path) -> None:
    """Python would go on running it, if the source has kept its size and its second of change."""
    with suppress(OSError), _entered(cache := source.with_name("__pycache__")) as folder:
        for name in names_in(cache):
            if name.startswith(f"{source.stem}.") and name.endswith(".pyc"):
                os.unlink(name, dir_fd=folder)


def _is_folder(entry: os.DirEntry[str]) -> bool:
    with suppress(OSError):  # a loop of symlinks
        return entry.is_dir()
    return False


@contextmanager
def _opened(path: Path) -> Iterator[int]:
    with _entered(path.parent) as folder:
        descriptor = os.open(path.name or ".", os.O_NOFOLLOW | os.O_NONBLOCK, dir_fd=folder)
    try:
        yield descriptor
    finally:
        os.close(descriptor)


@contextmanager
def _entered(folder: Path, *, create: bool = False) -> Iterator[int]:
    descriptor = os.open("/", _FOLDER)
    try:
        for name in folder.parts[1:]:
            if create and not os.access(name, os.F_OK, dir_fd=descriptor):
                os.mkdir(name, dir_fd=descriptor)
            outer, descriptor = descriptor, os.open(name, _FOLDER, dir_fd=descriptor)
            os.close(outer)
        yield descriptor
    finally:
        os.close(descriptor)
