"""A cgroup for each command. They are made only inside fleet's own, whose limits still hold."""

import os
import re
import secrets
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import psutil

_ROOT = Path("/sys/fs/cgroup")
_CONTROLLERS = ("memory", "pids")
# For each version of cgroups, the file that takes a controller's limit.
_LIMIT_FILES = {
    1: {"memory": "memory.limit_in_bytes", "pids": "pids.max"},
    2: {"memory": "memory.max", "pids": "pids.max"},
}

# Only an empty group can be removed. One this old is no longer waiting for its command.
_ABANDONED_SECONDS = 600


@dataclass(frozen=True)
class Group:
    version: int
    # By controller.
    folders: Mapping[str, Path]

    @property
    def entrances(self) -> set[str]:
        """A process joins the group by writing 0 to each of these files."""
        # Moving one thread skips a lock of the whole kernel, which takes 15 ms to get.
        file = "tasks" if self.version == 1 else "cgroup.procs"
        return {str(folder / file) for folder in self.folders.values()}

    def ran_out_of_memory(self) -> bool:
        """The count of kills alone would include those for which the whole machine ran out."""
        if self.version == 1:
            is_full = self._counts("memory", "memory.failcnt", "")
            return is_full and self._counts("memory", "memory.oom_control", "oom_kill ")
        return all(self._counts("memory", "memory.events", key) for key in ("oom ", "oom_kill "))

    def ran_out_of_processes(self) -> bool:
        return self._counts("pids", "pids.events", "max ")

    def _counts(self, controller: str, file: str, key: str) -> bool:
        with suppress(OSError):  # an old kernel lacks the file
            text = (self.folders[controller] / file).read_text()
            return bool(re.search(f"^{key}[1-9]", text, re.MULTILINE))
        return False


@dataclass(frozen=True)
class Cgroups:
    version: int
    # Fleet's own cgroup, by controller.
    parents: Mapping[str, Path]

    @classmethod
    def find(cls) -> Self | None:
        """None unless fleet's own cgroup is delegated to it."""
        with suppress(OSError, KeyError):
            version, own = _own()
            if version == 2:
                own = dict.fromkeys(_CONTROLLERS, _made_a_parent(own["memory"]))
            found = cls(version, own)
            with found.group({"memory": 1 << 30, "pids": 1}):
                return found
        return None

    @contextmanager
    def group(self, limits: Mapping[str, int]) -> Iterator[Group]:
        # A process id would not do, since fleets in other PID namespaces may share the parent.
        name = f"fleet-{int(time.time())}-{secrets.token_hex(4)}"
        folders = {controller: self.parents[controller] / name for controller in limits}
        try:
            for controller, folder in folders.items():
                folder.mkdir(exist_ok=True)
                (folder / _LIMIT_FILES[self.version][controller]).write_text(
                    str(limits[controller])
                )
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
            for folder in parent.glob("fleet-*-*"):
                made = folder.name.split("-")[1]
                if made.isdigit() and time.time() - int(made) > _ABANDONED_SECONDS:
                    yield folder


def inherited_limits(controller: str) -> Iterator[int]:
    """Those of fleet's own cgroup and of each above it, such as a container's."""
    with suppress(OSError, KeyError):
        version, own = _own()
        for folder in (own[controller], *own[controller].parents):
            with suppress(OSError, ValueError):  # no limit reads "max"
                yield int((folder / _LIMIT_FILES[version][controller]).read_text())


def _own() -> tuple[int, dict[str, Path]]:
    """The version of cgroups, and fleet's own cgroup for each controller."""
    lines = Path("/proc/self/cgroup").read_text().splitlines()
    paths = {name: path.lstrip("/") for _, name, path in (line.split(":", 2) for line in lines)}
    if "memory" in paths:
        return 1, {name: _ROOT / name / paths[name] for name in _CONTROLLERS}
    return 2, dict.fromkeys(_CONTROLLERS, _ROOT / paths[""])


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
