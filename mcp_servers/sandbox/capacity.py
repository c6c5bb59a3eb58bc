"""How much of this machine one command may take, unless the config says."""

import os
import resource
import sys
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from pathlib import Path

import psutil

from mcp_servers.sandbox import cgroups

# The rest is for the runner, and for the person whose machine it is.
_SHARE = 0.75
_PROCESSES_PER_CORE = 256
_PROCESSES_ON_FEW_CORES = 8192


@cache
def default_memory_bytes() -> int:
    return int(_SHARE * min([psutil.virtual_memory().total, *cgroups.inherited_limits("memory")]))


@cache
def default_processes() -> int:
    """Threads count too, and a browser or a JVM has a hundred of them."""
    ample = max(_PROCESSES_PER_CORE * (os.cpu_count() or 1), _PROCESSES_ON_FEW_CORES)
    return min([ample, *(int(_SHARE * most) for most in _kernel_limits_on_threads())])


def _kernel_limits_on_threads() -> Iterator[int]:
    if sys.platform != "linux":  # macOS limits processes, and does not count their threads
        return
    yield from cgroups.inherited_limits("pids")
    if (of_user := resource.getrlimit(resource.RLIMIT_NPROC)[0]) > 0:
        yield of_user
    for name in ("pid_max", "threads-max"):
        with suppress(OSError, ValueError):
            yield int(Path("/proc/sys/kernel", name).read_text())
