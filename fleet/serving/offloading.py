"""Whether vLLM keeps evicted histories in CPU memory, and in how much of it. No I/O."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from fleet.serving.catalog import ServedModel, family_of
from fleet.serving.flags import has_flag, value_of
from fleet.serving.machine import Memory
from fleet.serving.placement import Placement
from subagents.admission.cache_size import CacheSize

FLAG = "--kv-offloading-size"
COST = "A backlog that outgrows the GPU's cache will take longer, by about a fifth in simulation."

_FIRST_SOUND_VLLM = (0, 32)
# vLLM has open reports of crashes and corrupt output with drafts. A finer match loses most hits
# from CPU memory. With the rest, the user has decided how the cache works.
_CONFLICTS = (
    *("--speculative-config", "-sc", "--prefix-match-unit", "--no-enable-prefix-caching"),
    *("--kv-transfer-config", "--config"),
)
# The memory is locked, and the agents' builds and tests need the rest.
_SHARE_OF_FREE_MEMORY = 0.5
_SHM_FOR_VLLM_GIB = 1  # its processes' own queues
# CPU memory holds a copy of what is on the GPU, so less than this many caches gains nothing.
_LEAST_CACHES = 1.25
_MOST_GPUS_WORTH = 2  # more is seldom filled, and takes long to lock


@dataclass(frozen=True, slots=True)
class Offloading:
    # For each copy of the model.
    gib: int = 0
    # Why it is 0, and how to mend that.
    obstacle: str = ""

    @property
    def flags(self) -> list[str]:
        return [FLAG, str(self.gib)] if self.gib else []


def by_default(
    model: ServedModel,
    placement: Placement,
    given: Sequence[str],
    memory: Memory,
    vllm: tuple[int, ...] | None,
    environment: Mapping[str, str],
) -> Offloading:
    if obstacle := _why_unsound(model, given, vllm, environment):
        return Offloading(obstacle=obstacle)
    chosen = value_of(given, "--data-parallel-size", "-dp")
    copies = max(int(chosen), 1) if chosen.isdecimal() else placement.copies
    cache = max(placement.gib / copies - model.gib_without_cache, 1)
    needed = math.ceil(_LEAST_CACHES * cache) * copies
    wanted = _MOST_GPUS_WORTH * placement.gib
    free, shm = memory.free_gib * _SHARE_OF_FREE_MEMORY, memory.shm_gib - _SHM_FOR_VLLM_GIB
    if free < needed:
        return Offloading(
            obstacle=f"It needs {needed} GiB, and fleet takes at most half of the "
            f"{memory.free_gib:.0f} GiB that are free. To take more: --offload {needed // copies}"
        )
    if shm < needed:
        size = f"{math.ceil(min(free, wanted)) + _SHM_FOR_VLLM_GIB}g"
        return Offloading(
            obstacle=f"It needs {needed} GiB in /dev/shm, which has {memory.shm_gib:.1f} free. "
            f"Start the container with --shm-size {size}, or run: "
            f"sudo mount -o remount,size={size} /dev/shm"
        )
    return Offloading(int(min(free, shm, wanted) / copies))


def _why_unsound(
    model: ServedModel,
    given: Sequence[str],
    vllm: tuple[int, ...] | None,
    environment: Mapping[str, str],
) -> str | None:
    if not ((family := family_of(model.name)) and family.offloads):
        return f"It is not known to be sound for {model.name}. To try it: --offload GIB"
    if vllm and vllm < _FIRST_SOUND_VLLM:
        return "This vLLM is older than 0.32, and may crash with it. Upgrade vLLM."
    if conflict := next((flag for flag in _CONFLICTS if has_flag(given, flag)), None):
        return f"Fleet does not combine it with {conflict}. To do so: --offload GIB"
    if "expandable_segments:True" in environment.get("PYTORCH_CUDA_ALLOC_CONF", ""):
        return "vLLM refuses it with expandable segments. Unset PYTORCH_CUDA_ALLOC_CONF."
    return None


def advice(model: str, cache: CacheSize) -> str | None:
    """The change of flags that would gain most on a running vLLM, if any would."""
    family = family_of(model)
    if cache.hit_unit < cache.block and cache.state_tokens:
        return "Leave out --prefix-match-unit: its extra checkpoints evict other agents' histories."
    if cache.offloaded_tokens >= _LEAST_CACHES * cache.tokens or (family and not family.offloads):
        return None
    return (
        f"On a GPU, start vLLM with {FLAG} GIB, at about twice the GPU's memory. "
        "Evicted histories are then loaded from CPU memory, and not computed again."
    )
