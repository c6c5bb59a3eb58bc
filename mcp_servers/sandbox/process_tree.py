"""What a command's processes use, as seen from outside its sandbox."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import TypeVar

import psutil

_Value = TypeVar("_Value")
_LISTENING = "0A"
_KERNEL_LISTS_CHILDREN = Path("/proc/thread-self/children").exists()


class ProcessTree:
    """A process and its descendants, at one moment."""

    def __init__(self, pid: int) -> None:
        self._processes: list[psutil.Process] = []
        with suppress(psutil.Error):
            root = psutil.Process(pid)
            self._processes = [root, *_descendants(root)]

    def threads(self) -> int:
        return sum(self._each(psutil.Process.num_threads))

    def uses_more_memory_than(self, limit: int) -> bool:
        if sum(self._each(lambda process: process.memory_info().rss)) <= limit:
            return False
        # RSS counts shared pages once for each process. PSS does not, but is slow to read.
        full = self._each(psutil.Process.memory_full_info)
        return sum(getattr(each, "pss", each.uss) for each in full) > limit

    def bytes_written(self) -> int:
        """Always 0 on macOS, which does not count them."""
        if not hasattr(psutil.Process, "io_counters"):
            return 0
        return sum(self._each(lambda process: process.io_counters().write_bytes))

    def listening_ports(self) -> list[int]:
        """psutil's own method looks only in this process's network namespace."""

        def ports(process: psutil.Process) -> set[int]:
            folder = Path(f"/proc/{process.pid}")
            held = {str(link.readlink()) for link in (folder / "fd").iterdir()}
            return {port for name, port in _listeners(folder).items() if name in held}

        return sorted(set().union(*self._each(ports)))

    def _each(self, read: Callable[[psutil.Process], _Value]) -> Iterator[_Value]:
        for process in self._processes:
            with suppress(psutil.Error, OSError):  # it has just ended
                yield read(process)


def _descendants(root: psutil.Process) -> Iterator[psutil.Process]:
    """psutil reads every process of the machine, which is too slow to repeat for each command."""
    if not _KERNEL_LISTS_CHILDREN:
        yield from root.children(recursive=True)
        return
    parents = [root.pid]
    while parents:
        for child in _children_of(parents.pop()):
            with suppress(psutil.Error):
                yield psutil.Process(child)
                parents.append(child)


def _children_of(pid: int) -> Iterator[int]:
    with suppress(OSError):  # it has just ended, or below, one of its threads has
        for thread in Path(f"/proc/{pid}/task").iterdir():
            with suppress(OSError):
                yield from map(int, (thread / "children").read_bytes().split())


def ports_of_this_machine() -> set[int]:
    """The TCP ports on which something listens. Empty on macOS."""
    return set(_listeners(Path("/proc/self")).values())


def _listeners(process: Path) -> dict[str, int]:
    """The port of each listening socket in a process's network namespace, by the socket's name."""
    rows = [
        line.split() for file in process.glob("net/tcp*") for line in file.read_text().splitlines()
    ]
    return {f"socket:[{r[9]}]": int(r[1].partition(":")[2], 16) for r in rows if r[3] == _LISTENING}
