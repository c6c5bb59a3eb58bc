"""The command line and the environment that start vLLM."""

import math
from collections.abc import Sequence
from pathlib import Path

from board.errors import InvalidInput
from fleet.serving.catalog import FP8_CACHE_CAPABILITY, family_of
from fleet.serving.flags import has_flag
from fleet.serving.machine import Gpu, Machine
from fleet.serving.placement import Placement

NO_USAGE_REPORTS = {"VLLM_NO_USAGE_STATS": "1"}

_FOR_AGENTS = (
    *("--max-model-len", "auto"),
    *("--enable-prefix-caching", "--enable-prompt-tokens-details"),
    *("--scheduling-policy", "priority", "--enable-auto-tool-choice"),
)
_PLACEMENT_FLAGS = (
    *("--tensor-parallel-size", "--data-parallel-size", "--pipeline-parallel-size"),
    *("-tp", "-dp", "-pp", "--device-ids", "--config"),
)
# Drafts copied from the prompt suit edits, and need no second model. They are short, because a
# hybrid model keeps a copy of its state for each drafted token.
_DRAFTS = '{"method": "ngram", "num_speculative_tokens": 4}'
_MOST_SEQUENCES = 128
_SEQUENCES_WITHOUT_A_GPU = 64
_DEFAULT_MEMORY_SHARE = 0.92  # vLLM's own
_CUDA_CONTEXT_GIB = 0.5


def places_itself(given: Sequence[str]) -> bool:
    return has_flag(given, *_PLACEMENT_FLAGS)


def arguments(
    model: str,
    port: int,
    placement: Placement | None,
    template: Path | None,
    given: Sequence[str],
) -> list[str]:
    """The arguments for `vllm`. The user's come last, so they override a repeated flag."""
    words = ["serve", model, "--host", "127.0.0.1", "--port", str(port), *_FOR_AGENTS]
    words += ["--max-num-seqs", str(sequences(placement))]
    if placement and not places_itself(given):
        words += _placement_flags(placement)
    words += _family_flags(model, given)
    if template:
        words += ["--chat-template", str(template)]
    return [*words, *given]


def tuning_flags(
    model: str, placement: Placement | None, *, fp8_cache: bool, speculate: bool
) -> list[str]:
    words = []
    if fp8_cache:
        _check_fp8_cache(model, placement.gpus if placement else [])
        words += ["--kv-cache-dtype", "fp8"]
    if speculate:
        words += ["--speculative-config", _DRAFTS]
    return words


def device_order(machine: Machine) -> dict[str, str]:
    """CUDA numbers the fastest GPU first. vLLM and nvidia-smi number them by their slots."""
    return {"CUDA_DEVICE_ORDER": "PCI_BUS_ID"} if machine.mixed else {}


def _check_fp8_cache(model: str, gpus: Sequence[Gpu]) -> None:
    least = family.fp8_cache_capability if (family := family_of(model)) else FP8_CACHE_CAPABILITY
    for gpu in gpus:
        if gpu.capability and gpu.capability < least:
            raise InvalidInput(
                f"An fp8 cache for {model} needs compute capability {least}, "
                f"and {gpu.name} has {gpu.capability}.",
                "Leave out --fp8-cache.",
            )


def sequences(placement: Placement | None) -> int:
    """About one for each GiB, which is more than the cache has room for histories.

    vLLM's default is 256 or more, and it refuses a hybrid model whose cache has fewer blocks.
    """
    if not placement:
        return _SEQUENCES_WITHOUT_A_GPU
    return min(8 * math.ceil(placement.gib_per_copy / 8), _MOST_SEQUENCES)


def _placement_flags(placement: Placement) -> list[str]:
    words = []
    numbers = [gpu.number for gpu in placement.gpus]
    if numbers != list(range(len(numbers))):
        words += ["--device-ids", ",".join(map(str, numbers))]
    if (share := _free_share(placement)) < _DEFAULT_MEMORY_SHARE:
        words += ["--gpu-memory-utilization", str(share)]
    if placement.copies > 1:
        words += ["--data-parallel-size", str(placement.copies)]
    if placement.split > 1:
        words += ["--tensor-parallel-size", str(placement.split)]
    return words


def _free_share(placement: Placement) -> float:
    """vLLM asks for a share of each GPU's total memory, and exits if that much is not free."""
    share = min((gpu.free_gib - _CUDA_CONTEXT_GIB) / gpu.total_gib for gpu in placement.gpus)
    return max(math.floor(share * 100), 1) / 100


def _family_flags(model: str, given: Sequence[str]) -> list[str]:
    if family := family_of(model):
        thinking = (
            ["--reasoning-parser", family.reasoning_parser] if family.reasoning_parser else []
        )
        return ["--tool-call-parser", family.tool_parser, *thinking, *family.flags]
    if has_flag(given, "--tool-call-parser"):
        return []
    raise InvalidInput(
        f"Fleet does not know how {model} writes its tool calls.",
        f"Name vLLM's parser for it: fleet serve {model} --tool-call-parser NAME",
    )
