"""Starting the stand-in, with the flags that `fleet serve` gives vLLM on an H100."""

import asyncio
import json
import re
import subprocess
import sys
import tempfile
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager
from dataclasses import asdict, dataclass
from pathlib import Path

from benchmarks.scheduling.stand_in.shapes import Shape
from board.concurrency import task_group
from fleet.serving import command, process
from fleet.serving.machine import Gpu
from fleet.serving.placement import Placement

_HERE = Path(__file__).parent
_H100 = Placement([Gpu(0, "H100", total_gib=79.6, free_gib=79.1)], split=1)
_ENVIRONMENT = {
    **command.NO_USAGE_REPORTS,
    "CUDA_VISIBLE_DEVICES": "",
    "VLLM_HOST_IP": "127.0.0.1",
    "VLLM_USE_V2_MODEL_RUNNER": "1",
    "VLLM_USE_FLASHINFER_SAMPLER": "0",
    "VLLM_USE_DEEP_GEMM": "0",
    "VLLM_ENGINE_READY_TIMEOUT_S": "1800",
}
_FLAGS = (
    *("--distributed-executor-backend", "sleeping_vllm.Sleeper", "--no-async-scheduling"),
    *("--tokenizer", "HuggingFaceTB/SmolLM3-3B", "--tokenizer-mode", "hf"),
    *("--gdn-prefill-backend", "triton", "--served-model-name", "stand-in"),
    # These spare the CPU, which the stand-in shares with fleet.
    *("--stream-interval", "4", "--api-server-count", "1", "--disable-uvicorn-access-log"),
)


@dataclass(frozen=True)
class StandIn:
    python: str  # it has vLLM
    shape: Shape
    cache_gib: float
    port: int
    flags: Sequence[str]

    @asynccontextmanager
    async def running(self, log: Path) -> AsyncIterator[str]:
        """Gives the server's URL, once it is healthy."""
        process.check_free(self.port)
        print(f"Starting the stand-in. Its log is {log}", file=sys.stderr)
        ready = asyncio.Event()
        with tempfile.TemporaryDirectory(prefix="fleet-stand-in-") as name:
            argv = self._argv(_model_folder(self.shape, Path(name)))
            environment = _ENVIRONMENT | _empty_driver(self.python, Path(name))
            async with task_group() as group:
                serving = process.serve(argv, environment, self.port, log, _ignore, ready.set)
                server = group.create_task(serving)
                await ready.wait()
                yield f"http://127.0.0.1:{self.port}/v1"
                server.cancel()

    def _argv(self, model: Path) -> list[str]:
        cache = ["--kv-cache-memory-bytes", str(int(self.cache_gib * 2**30))]
        flags = [*_FLAGS, *cache, *self.flags]
        words = command.arguments(str(model), self.port, _H100, _HERE / "template.jinja", flags)
        return [self.python, str(_HERE / "sleeping_vllm.py"), *words]


def _ignore(_: str) -> None:
    pass


def _model_folder(shape: Shape, parent: Path) -> Path:
    (folder := parent / shape.name).mkdir()
    config = shape.config | {"step_times": asdict(shape.times)}
    (folder / "config.json").write_text(json.dumps(config))
    return folder


def _empty_driver(python: str, folder: Path) -> dict[str, str]:
    """vLLM's libraries link against NVIDIA's driver. They get one that finds no device."""
    find = "from importlib.util import find_spec; print(find_spec('vllm').origin)"
    package = Path(subprocess.check_output([python, "-c", find], text=True).strip()).parent
    libraries = [*package.glob("*.so"), *package.glob("*/*.so")]
    wanted = subprocess.check_output(["nm", "-Du", *libraries], text=True)
    source = [f"int {name}() {{ return 100; }}" for name in set(re.findall(r" cu[A-Z]\w*", wanted))]
    compiler = ["cc", "-xc", "-shared", "-fPIC", "-o", str(folder / "libcuda.so.1"), "-"]
    subprocess.run(compiler, input="\n".join(source), text=True, check=True)
    return {"LD_LIBRARY_PATH": str(folder)}
