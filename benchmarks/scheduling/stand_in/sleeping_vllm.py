"""`vllm serve` with an executor that sleeps in place of a GPU. It runs in vLLM's own Python.

A request's `vllm_xargs: {"say": [TOKEN, ...]}` gives its reply. This file reaches into vLLM's
internals, so it needs vLLM 0.32.
"""

import time
from concurrent.futures import Future
from types import SimpleNamespace
from typing import Any

import torch
import vllm.platforms

# The rest of vLLM looks at the GPU while it is imported, so this comes first.
_H100 = SimpleNamespace(total_memory=81559 << 20, multi_processor_count=132, major=9, minor=0)
torch.cuda.get_device_capability = lambda *_: (_H100.major, _H100.minor)
torch.cuda.get_device_name = lambda *_: "NVIDIA H100 80GB HBM3"
torch.cuda.get_device_properties = lambda *_: _H100
_PLATFORM = "vllm.platforms.cuda.NonNvmlCudaPlatform"
vllm.platforms.resolve_current_platform_cls_qualname = lambda: _PLATFORM
vllm.platforms._current_platform = None

from vllm.config import VllmConfig, get_layers_from_vllm_config, set_current_vllm_config  # noqa: E402
from vllm.v1.core.sched.output import NewRequestData, SchedulerOutput  # noqa: E402
from vllm.v1.executor.abstract import Executor  # noqa: E402
from vllm.v1.outputs import KVConnectorOutput, ModelRunnerOutput  # noqa: E402

_OVERLAP_SECONDS = 0.03  # of the scheduler's own time, which a GPU's step would hide


class Sleeper(Executor):
    def _init_executor(self) -> None:
        self._times = SimpleNamespace(**self.model_config.hf_config.step_times)
        if self.cache_config.cache_dtype.startswith("fp8"):
            self._times.cached_token /= 2
        self._requests: dict[str, NewRequestData] = {}
        self._due = 0.0
        self._offloading = _Offloading(self.vllm_config, self._times.loaded_byte)
        self._answers = {
            "get_kv_cache_spec": [_cache_layout(self.vllm_config)],
            "get_supported_kv_cache_layouts": [["LBNHC"]],
            "determine_available_memory": [self.cache_config.kv_cache_memory_bytes],
            "get_supported_tasks": [("generate",)],
            "compile_or_warm_up_model": [],
        }

    def collective_rpc(self, method: str, *_: object, **__: object) -> list[Any]:
        return self._answers.get(method, [None])

    def check_health(self) -> None:
        pass

    def execute_model(self, step: SchedulerOutput, non_block: bool = False) -> Any:
        self._advance(step)
        counts = step.num_scheduled_tokens
        if counts:
            self._sleep(self._seconds(counts))
        output = ModelRunnerOutput(
            req_ids=list(counts),
            req_id_to_index={name: index for index, name in enumerate(counts)},
            sampled_token_ids=[_next_token(self._requests[name]) for name in counts],
            kv_connector_output=self._offloading.copies_done(step),
        )
        (future := Future()).set_result(output)
        return future if non_block else output

    def _advance(self, step: SchedulerOutput) -> None:
        for name in step.finished_req_ids:
            self._requests.pop(name, None)
        self._requests |= {new.req_id: new for new in step.scheduled_new_reqs}
        for name, count in step.num_scheduled_tokens.items():
            self._requests[name].num_computed_tokens += count

    def _seconds(self, counts: dict[str, int]) -> float:
        """Each part is bound by memory or by arithmetic, whichever is slower."""
        times = self._times
        seconds = max(times.weights, sum(counts.values()) * times.token)
        for name, count in counts.items():
            length = self._requests[name].num_computed_tokens
            pairs = count * (length - count / 2)
            seconds += times.sequence + max(length * times.cached_token, pairs * times.token_pair)
        return seconds

    def _sleep(self, seconds: float) -> None:
        self._due = max(self._due, time.monotonic() - _OVERLAP_SECONDS) + seconds
        time.sleep(max(self._due - time.monotonic(), 0))


class _Offloading:
    """The worker's side of --kv-offloading-size. Stores take no time, and loads take turns."""

    def __init__(self, config: VllmConfig, byte_seconds: float) -> None:
        self._cache = config.cache_config
        self._byte_seconds = byte_seconds
        self._loads: dict[int, tuple[str, float]] = {}
        self._due = 0.0

    def copies_done(self, step: SchedulerOutput) -> KVConnectorOutput | None:
        if (jobs := step.kv_connector_metadata) is None:
            return None
        from vllm.distributed.kv_transfer.kv_connector.v1.offloading import common

        moved = common.TransferStats()
        for job in jobs.store_jobs.values():
            moved.store.record(self._bytes(job), 0)
        for number, job in jobs.load_jobs.items():
            moved.load.record(self._bytes(job), seconds := self._bytes(job) * self._byte_seconds)
            self._due = max(self._due, time.monotonic()) + seconds
            self._loads[number] = job.req_id, self._due
        loaded = [number for number, (_, due) in self._loads.items() if due <= time.monotonic()]
        done = dict.fromkeys([*jobs.store_jobs, *loaded], 1)
        return KVConnectorOutput(
            finished_recving={self._loads.pop(number)[0] for number in loaded},
            kv_connector_worker_meta=common.OffloadingWorkerMetadata(done, moved),
        )

    def _bytes(self, job: Any) -> int:
        block = self._cache.kv_cache_memory_bytes // self._cache.num_gpu_blocks
        return len(job.dst_spec.block_ids) * block


def _next_token(request: NewRequestData) -> list[int]:
    """Nothing while the prompt is being computed."""
    if request.num_computed_tokens < len(request.prefill_token_ids):
        return []
    reply = request.sampling_params.extra_args["say"]
    return [reply[request.num_computed_tokens - len(request.prompt_token_ids)]]


def _cache_layout(config: VllmConfig) -> dict[str, Any]:
    """Build the real model, without memory, and ask each layer what it caches."""
    from vllm.model_executor.layers.attention_layer_base import AttentionLayerBase
    from vllm.model_executor.model_loader.utils import initialize_model

    _pretend_one_device()
    torch.set_default_dtype(torch.bfloat16)
    with set_current_vllm_config(config), torch.device("meta"):
        initialize_model(vllm_config=config)
        vllm.platforms.current_platform.update_block_size_for_backend(config)
        layers = get_layers_from_vllm_config(config, AttentionLayerBase)
        return {name: layer.get_kv_cache_spec(config) for name, layer in layers.items()}


def _pretend_one_device() -> None:
    from vllm.distributed import parallel_state as groups

    alone = SimpleNamespace(world_size=1, rank_in_group=0, rank=0, local_rank=0)
    alone.is_first_rank = alone.is_last_rank = True
    groups._TP = groups._PP = groups._DP = groups._WORLD = groups._DCP = groups._PCP = alone
    torch.cuda.current_device = torch.accelerator.current_device_index = lambda: "meta"
    type(vllm.platforms.current_platform).current_device = staticmethod(lambda: "meta")


if __name__ == "__main__":
    from vllm.entrypoints.cli.main import main

    main()
