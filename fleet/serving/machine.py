"""Finding vLLM, the GPUs and the memory of this machine."""

import os
import re
import shutil
import subprocess
import sys
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

_TIMEOUT_SECONDS = 30
_SHM = Path("/dev/shm")
_CONTAINER_LIMITS = (
    Path("/sys/fs/cgroup/memory.max"),
    Path("/sys/fs/cgroup/memory/memory.limit_in_bytes"),
)
_FIELDS = ("index", "uuid", "memory.total", "memory.free", "compute_cap", "name")


@dataclass(frozen=True, slots=True)
class Gpu:
    number: int  # its place among the visible GPUs, as vLLM's --device-ids counts
    name: str
    total_gib: float
    free_gib: float
    capability: float | None = None


@dataclass(frozen=True, slots=True)
class Machine:
    gpus: Sequence[Gpu]  # those that CUDA_VISIBLE_DEVICES allows
    mixed: bool  # it has GPUs of several kinds, visible or not


@dataclass(frozen=True, slots=True)
class Memory:
    free_gib: float
    # The free part of /dev/shm.
    shm_gib: float


def memory() -> Memory:
    """In a container, the machine's free memory may be more than its limit allows."""
    import psutil  # slow to import, and every command imports this file

    free = psutil.virtual_memory().available
    for limit in _CONTAINER_LIMITS:
        with suppress(OSError, ValueError):
            free = min(free, int(limit.read_text()))
    return Memory(free / 2**30, shutil.disk_usage(_SHM).free / 2**30 if _SHM.is_dir() else 0)


def find_vllm() -> str | None:
    """The `vllm` extra installs it next to fleet. Under pipx, that folder is not on PATH."""
    return shutil.which("vllm", path=Path(sys.executable).parent) or shutil.which("vllm")


def version_of(vllm: str) -> tuple[int, ...] | None:
    """From its environment's files, since `vllm --version` takes many seconds."""
    installed = Path(vllm).resolve().parents[1].glob("lib/python*/*-packages/vllm-*.dist-info")
    found = (re.match(r"vllm-(\d+)\.(\d+)", each.name) for each in installed)
    return next(((int(each[1]), int(each[2])) for each in found if each), None)


def search_path(vllm: str) -> str:
    """PATH as if vLLM's environment were activated. vLLM compiles kernels with its `ninja`."""
    return os.pathsep.join([str(Path(vllm).resolve().parent), *os.get_exec_path()])


def survey() -> Machine:
    rows = _ask_nvidia_smi()
    gpus = [_gpu(number, row) for number, row in enumerate(_visible(rows))]
    return Machine(gpus, mixed=len({row.get("name") for row in rows}) > 1)


def _ask_nvidia_smi() -> list[dict[str, str]]:
    query = ["nvidia-smi", f"--query-gpu={','.join(_FIELDS)}", "--format=csv,noheader,nounits"]
    try:
        listed = subprocess.run(
            query, capture_output=True, text=True, timeout=_TIMEOUT_SECONDS, check=True
        )
    except (OSError, subprocess.SubprocessError):
        return []
    lines = listed.stdout.splitlines()
    rows = (dict(zip(_FIELDS, line.split(", "), strict=False)) for line in lines)
    return [row for row in rows if "memory.total" in row]


def _visible(rows: Sequence[Mapping[str, str]]) -> Iterator[Mapping[str, str]]:
    """As in CUDA, the variable's list ends at its first entry that names no GPU."""
    if (listed := os.environ.get("CUDA_VISIBLE_DEVICES")) is None:
        yield from rows
        return
    for name in map(str.strip, listed.split(",")):
        named = [row for row in rows if name == row["index"] or row["uuid"].startswith(name)]
        if not (name and named):
            return
        yield named[0]


def _gpu(number: int, row: Mapping[str, str]) -> Gpu:
    total = _figure(row, "memory.total") or 0
    free = _figure(row, "memory.free")
    return Gpu(
        number,
        row.get("name", "NVIDIA GPU"),
        total_gib=total / 1024,
        free_gib=(total if free is None else free) / 1024,
        capability=_figure(row, "compute_cap"),
    )


def _figure(row: Mapping[str, str], field: str) -> float | None:
    """nvidia-smi prints [N/A] for what a GPU does not report."""
    try:
        return float(row.get(field, ""))
    except ValueError:
        return None
