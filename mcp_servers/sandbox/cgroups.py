"""A cgroup for each command. They are made only inside fleet's own, whose limits still hold."""

import itertools
import os
import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import psutil

_ROOT = Path("/sys/fs/cgroup")
_CONTROLLERS = ("memory", "pids")
# For each version of cgroups: the file that takes a limit, and the one that counts its hits.
_FILES = {
    1: {
        "memory": ("memory.limit_in_bytes", "memory.oom_control"),
        "pids": ("pids.max", "pids.events"),
    },
    2: {"memory": ("memory.max", "memory.events"), "pids": ("pids.max", "pids.events")},
}
_HITS = {"memory": r"^oom_kill [1-9]", "pids": r"^max [1-9]"}
_JOIN = 'while [ "$1" != -- ]; do echo $$ >"$1" || exit; shift; done; shift; exec "$@"'

_numbers = itertools.count()


@dataclass(frozen=True)
class Group:
    version: int
    # By controller.
    folders: Mapping[str, Path]

    @property
    def enter(self) -> list[str]:
        """A prefix that runs a command in this group."""
        files = {str(folder / "cgroup.procs") for folder in self.folders.values()}
        return ["/bin/sh", "-c", _JOIN, "sh", *files, "--"]

    def has_hit(self, controller: str) -> bool:
        if controller not in self.folders:
            return False
        events = self.folders[controller] / _FILES[self.version][controller][1]
        return bool(re.search(_HITS[controller], events.read_text(), re.MULTILINE))


@dataclass(frozen=True)
class Cgroups:
    version: int
    # Fleet's own cgroup, by controller.
    parents: Mapping[str, Path]

    @classmethod
    def find(cls) -> Self | None:
        """None unless fleet's own cgroup is delegated to it."""
        with suppress(OSError, KeyError):
            entries = (line.split(":", 2) for line in Path("/proc/self/cgroup").read_text().split())
            own = {controller: path.lstrip("/") for _, controller, path in entries}
            if "memory" in own:
                found = cls(1, {name: _ROOT / name / own[name] for name in _CONTROLLERS})
            else:
                found = cls(2, dict.fromkeys(_CONTROLLERS, _made_a_parent(_ROOT / own[""])))
            with found.group({"memory": 1 << 30, "pids": 1}):
                return found
        return None

    @contextmanager
    def group(self, limits: Mapping[str, int]) -> Iterator[Group]:
        name = f"fleet-{os.getpid()}-{next(_numbers)}"
        folders = {controller: self.parents[controller] / name for controller in limits}
        try:
            for controller, folder in folders.items():
                folder.mkdir(exist_ok=True)
                (folder / _FILES[self.version][controller][0]).write_text(str(limits[controller]))
            if memory := folders.get("memory"):
                # With swap, a command at its limit would slow down the machine and not stop.
                with suppress(OSError):
                    (
                        memory / ("memory.swappiness", "memory.swap.max")[self.version - 1]
                    ).write_text("0")
            yield Group(self.version, folders)
        finally:
            for folder in {*folders.values(), *self._abandoned()}:
                with suppress(OSError):
                    folder.rmdir()

    def _abandoned(self) -> Iterator[Path]:
        for parent in self.parents.values():
            for folder in parent.glob("fleet-[0-9]*-[0-9]*"):
                if (pid := folder.name.split("-")[1]).isdigit() and not psutil.pid_exists(int(pid)):
                    yield folder


def _made_a_parent(own: Path) -> Path:
    """Version 2 lets a cgroup have processes or limited children, so fleet moves to a child."""
    if own.name == "fleet":
        return own.parent
    ours = {os.getpid(), *(child.pid for child in psutil.Process().children(recursive=True))}
    inside = set(map(int, (own / "cgroup.procs").read_text().split()))
    if not inside <= ours:
        raise OSError("other programs share this cgroup")
    (own / "fleet").mkdir(exist_ok=True)
    for pid in inside:
        with suppress(ProcessLookupError):
            (own / "fleet/cgroup.procs").write_text(str(pid))
    (own / "cgroup.subtree_control").write_text("+memory +pids")
    return own
