"""Stopping a command that takes too much memory, too many processes or the last of the disk.

Memory is counted as it is used. A limit on address space would break V8, Go, the JVM and the
sanitizers, which reserve far more than they touch.
"""

import asyncio
import re
import shutil
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, replace
from enum import StrEnum
from functools import cached_property

from mcp_servers.sandbox import capacity
from mcp_servers.sandbox.cgroups import Cgroups, Group
from mcp_servers.sandbox.process_tree import ProcessTree
from mcp_servers.sandbox.spec import Launch

_GIB = 1 << 30
# What a command may still write once the free space is under the floor.
LAST_WRITE_BYTES = 32 << 20
# If the machine runs out of memory, the kernel kills the largest process that has this score.
# The script then joins each cgroup that is named before `--`, and becomes the command.
_ENTER = (
    "{ echo 1000 >/proc/self/oom_score_adj; } 2>/dev/null; "
    'while [ "$1" != -- ]; do echo 0 >"$1" || exit; shift; done; shift; exec "$@"'
)


class Limit(StrEnum):
    """Each is named by its key under [limits]."""

    MEMORY = "memory"
    PROCESSES = "processes"
    FREE_DISK = "free_disk"


@dataclass(frozen=True)
class ResourceLimits:
    """Sizes are in GiB. None stands for this machine's default."""

    memory: float | None = None
    processes: int | None = None
    free_disk: float = 0

    @property
    def max_bytes(self) -> int:
        return int(self.memory * _GIB) if self.memory else capacity.default_memory_bytes()

    @property
    def max_processes(self) -> int:
        return self.processes or capacity.default_processes()

    @cached_property
    def cgroups(self) -> Cgroups | None:
        return Cgroups.find()

    @contextmanager
    def applied_to(self, launch: Launch) -> Iterator["LimitedLaunch"]:
        with ExitStack() as stack:
            group, most = None, {"memory": self.max_bytes, "pids": self.max_processes}
            with suppress(OSError):  # polling takes over if the kernel refuses one more group
                group = stack.enter_context(self.cgroups.group(most)) if self.cgroups else None
            if sys.platform == "linux":
                enter = ["/bin/sh", "-c", _ENTER, "sh", *(group.entrances if group else ()), "--"]
                launch = replace(launch, argv=[*enter, *launch.argv])
            limited = LimitedLaunch(launch, self, group)
            stack.callback(limited.leave_group)
            yield limited

    def describe(self) -> str:
        """What is in force, and by what means."""
        disk = f"a command that writes is stopped under {self.free_disk:g} GiB of free disk"
        disk = disk if self.free_disk else "no floor of free disk"
        caps = f"{self._memory_in_words} and {self.max_processes} processes"
        means = "cgroups" if self.cgroups else "polling, since fleet has no cgroup of its own"
        return f"each command gets {caps}, by {means}; {disk}"

    def explain(self, limit: Limit) -> str:
        match limit:
            case Limit.MEMORY:
                why = f"it used over {self._memory_in_words}"
                advice = "Use fewer workers, or less data at a time. A person can raise"
            case Limit.PROCESSES:
                why = f"it had over {self.max_processes} processes and threads"
                advice = "Use fewer workers. A person can raise"
            case Limit.FREE_DISK:
                why = f"it kept writing with under {self.free_disk:g} GiB of disk free"
                advice = (
                    "Delete what it wrote. Its large files are not committed. A person can lower"
                )
        return f"Stopped: {why} (limits.{limit}). {advice} that key in fleet.toml."

    @property
    def _memory_in_words(self) -> str:
        return f"{round(self.max_bytes / _GIB, 2):g} GiB of memory"


def explanation_in(stderr: str) -> str | None:
    """What `explain` has added to the end of a process's standard error."""
    found = re.search(r"^Stopped: .* \(limits\.\w+\)\. .*\Z", stderr, re.MULTILINE)
    return found[0] if found else None


@dataclass
class LimitedLaunch:
    """A launch, and the watch on what its processes use."""

    launch: Launch
    _limits: ResourceLimits
    _group: Group | None
    _exceeded: Limit | None = None
    # What the command had written when the disk was first seen to be low.
    _written_before: int | None = None

    @property
    def exceeded(self) -> Limit | None:
        """The limit that it has gone over. The kernel may enforce one between two measurements."""
        if (group := self._group) and not self._exceeded:
            if group.ran_out_of_memory():
                self._exceeded = Limit.MEMORY
            elif group.ran_out_of_processes():
                self._exceeded = Limit.PROCESSES
        return self._exceeded

    @property
    def explanation(self) -> str:
        return self._limits.explain(limit) if (limit := self.exceeded) else ""

    def leave_group(self) -> None:
        self._exceeded, self._group = self.exceeded, None

    async def watch(self, pid: int, ended: asyncio.Event, every: float) -> None:
        """Wait until the process ends, or goes over a limit."""
        while not self._exceeded:
            with suppress(TimeoutError):
                await asyncio.wait_for(ended.wait(), every)
                return
            self._exceeded = self.exceeded or await asyncio.to_thread(self._measure, pid)

    def _measure(self, pid: int) -> Limit | None:
        if self._fills_the_disk(pid):
            return Limit.FREE_DISK
        if self._group:
            return None
        tree = ProcessTree(pid)
        if tree.threads() > self._limits.max_processes:
            return Limit.PROCESSES
        return Limit.MEMORY if tree.uses_more_memory_than(self._limits.max_bytes) else None

    def _fills_the_disk(self, pid: int) -> bool:
        if shutil.disk_usage(self.launch.cwd).free >= self._limits.free_disk * _GIB:
            self._written_before = None
            return False
        written = ProcessTree(pid).bytes_written()
        if self._written_before is None:
            self._written_before = written
        return written - self._written_before > LAST_WRITE_BYTES
