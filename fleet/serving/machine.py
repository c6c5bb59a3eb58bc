"""Finding vLLM and the GPUs on this machine."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

_TIMEOUT_SECONDS = 30


def find_vllm() -> str | None:
    """The `vllm` extra installs it next to fleet. Under pipx, that folder is not on PATH."""
    return shutil.which("vllm", path=Path(sys.executable).parent) or shutil.which("vllm")


def gpu_memory() -> list[float]:
    """The GiB of each NVIDIA GPU that vLLM would see."""
    query = ["nvidia-smi", "--query-gpu=index,uuid,memory.total", "--format=csv,noheader,nounits"]
    try:
        listed = subprocess.run(
            query, capture_output=True, text=True, timeout=_TIMEOUT_SECONDS, check=True
        )
    except (OSError, subprocess.SubprocessError):
        return []
    rows = [line.split(", ") for line in listed.stdout.splitlines()]
    gpus = [row for row in rows if len(row) == 3 and row[2].isdigit()]
    if (visible := os.environ.get("CUDA_VISIBLE_DEVICES")) is not None:
        names = filter(None, map(str.strip, visible.split(",")))
        gpus = [gpu for name in names for gpu in gpus if name == gpu[0] or gpu[1].startswith(name)]
    return [int(mebibytes) / 1024 for _, _, mebibytes in gpus]
