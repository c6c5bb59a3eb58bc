"""Stopping a command that takes too much memory, too many processes or the last of the disk."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from enum import StrEnum
from functools import cached_property
from pathlib import Path

from mcp_servers.sandbox.cgroups import Cgroups, Group
from mcp_servers.sandbox.process_tree import ProcessTree

_GIB = 1 << 30
# What a command may still write once the free space is under the floor.
LAST_WRITE_BYTES = 32 << 20


class Limit(StrEnum):
    """Each is named by its key under [limits]."""

    MEMORY = "memory"
    PROCESSES = "processes"
    FREE_DISK = "free_disk"


@dataclass(frozen=True)
class ResourceLimits:
    """Sizes are in GiB."""

    memory: float | None = None
    processes: int | None = None
    free_disk: float = 0

    @cached_property
    def cgroups(self) -> Cgroups | None:
        return Cgroups.find() if self.memory or self.processes else None

    @contextmanager
    def watch(self, folder: Path) -> Iterator["Watch"]:
        """For one command, which writes to the disk that holds `folder`."""
        if not self.cgroups:
            yield Watch(self, folder, None)
            return
        wanted = {"memory": int((self.memory or 0) * _GIB), "pids": self.processes or 0}
        with self.cgroups.group({name: most for name, most in wanted.items() if most}) as group:
            yield Watch(self, folder, group)

    def describe(self) -> str:
        """What is in force, and by what means."""
        disk = f"a command that writes is stopped under {self.free_disk:g} GiB of free disk"
        disk = disk if self.free_disk else "no floor of free disk"
        caps = [f"{self.memory:g} GiB of memory"] if self.memory else []
        caps += [f"{self.processes} processes"] if self.processes else []
        if not caps:
            return f"no limit on memory or processes; {disk}"
        means = "cgroups" if self.cgroups else "polling, since fleet has no cgroup of its own"
        return f"each command gets {' and '.join(caps)}, by {means}; {disk}"

    def explain(self, limit: Limit) -> str:
        match limit:
            case Limit.MEMORY:
                why = f"it used over {self.memory:g} GiB of memory"
                advice = "Use fewer workers, or less data at a time."
            case Limit.PROCESSES:
                why = f"it had over {self.processes} processes and threads"
                advice = "Use fewer workers."
            case Limit.FREE_DISK:
                why = f"it kept writing with under {self.free_disk:g} GiB of disk free"
                advice = "Delete what it wrote. Its large files are not committed."
        return f"Stopped: {why} (limits.{limit}). {advice}"


@dataclass
class Watch:
    _limits: ResourceLimits
    _folder: Path
    _group: Group | None
    # What the command had written when the disk was first seen to be low.
    _written_before: int | None = None

    @property
    def enter(self) -> list[str]:
        return self._group.enter if self._group else []

    def hit_in_cgroup(self) -> Limit | None:
        if self._group and self._group.has_hit("memory"):
            return Limit.MEMORY
        return Limit.PROCESSES if self._group and self._group.has_hit("pids") else None

    def exceeded(self, pid: int) -> Limit | None:
        if self._fills_the_disk(pid):
            return Limit.FREE_DISK
        memory, processes = self._limits.memory, self._limits.processes
        if self._group or not (memory or processes):
            return self.hit_in_cgroup()
        tree = ProcessTree(pid)
        if processes and tree.threads() > processes:
            return Limit.PROCESSES
        return Limit.MEMORY if memory and tree.uses_more_memory_than(int(memory * _GIB)) else None

    def _fills_the_disk(self, pid: int) -> bool:
        if shutil.disk_usage(self._folder).free >= self._limits.free_disk * _GIB:
            self._written_before = None
            return False
        written = ProcessTree(pid).bytes_written()
        if self._written_before is None:
            self._written_before = written
        return written - self._written_before > LAST_WRITE_BYTES
