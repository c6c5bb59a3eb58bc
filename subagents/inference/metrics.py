"""Reads the size of a server's prefix cache, and its load, from the text of /metrics.

Each function returns one item for each engine, in the order of their data-parallel ranks. It
returns none if the figures are missing or make no sense.
"""

import math
from collections.abc import Mapping
from dataclasses import replace

from prometheus_client.parser import text_string_to_metric_families
from prometheus_client.samples import Sample

from subagents.admission.cache_size import CacheSize
from subagents.reported_usage import amount, token_count

_REQUEST_GAUGES = (
    ("vllm:num_requests_running", "vllm:num_requests_waiting"),
    ("sglang:num_running_reqs", "sglang:num_queue_reqs"),
)
# The blocks of one recurrent state in Qwen's hybrid models, for a server that does not show it.
_USUAL_STATE_BLOCKS = 3


def caches_in(metrics: str) -> list[CacheSize]:
    caches = _vllm_caches(metrics) or _sglang_caches(metrics)
    return caches if all(each.tokens and each.block for each in caches) else []


def requests_in(metrics: str) -> list[int]:
    """The requests that are running or waiting, from all clients."""
    for names in _REQUEST_GAUGES:
        running, waiting = (_values(metrics, name) for name in names)
        if running:
            return [count + waiting.get(rank, 0) for rank, count in running.items()]
    return []


def _vllm_caches(metrics: str) -> list[CacheSize]:
    offloaded = {
        rank: _count(sample.labels, "cpu_kv_cache_size_tokens")
        for rank, sample in _by_rank(metrics, "vllm:kv_offload_config_info").items()
    }
    return [
        replace(_vllm_cache(sample.labels), offloaded_tokens=offloaded.get(rank, 0))
        for rank, sample in _by_rank(metrics, "vllm:cache_config_info").items()
        if sample.labels.get("enable_prefix_caching") != "False"
    ]


def _vllm_cache(labels: Mapping[str, str]) -> CacheSize:
    block = _count(labels, "block_size")
    # Older servers give only blocks, whose sum is too high for some hybrid models.
    tokens = _count(labels, "kv_cache_size_tokens") or _count(labels, "num_gpu_blocks") * block
    unit = _count(labels, "cache_hit_alignment_tokens") or _count(labels, "prefix_match_unit")
    is_hybrid = block and _count(labels, "mamba_block_size")
    state = _state_blocks(labels, tokens / block) * block if is_hybrid else 0
    return CacheSize(tokens, block, unit or block, state)


def _state_blocks(labels: Mapping[str, str], token_blocks: float) -> int:
    """vLLM's concurrency assumes that a request holds a full window of tokens and two states."""
    if concurrency := amount(labels.get("kv_cache_max_concurrency")):
        blocks = (_count(labels, "num_gpu_blocks") - token_blocks) / concurrency / 2
        if 1 <= blocks < token_blocks:
            return math.floor(blocks + 0.01)
    return _USUAL_STATE_BLOCKS


def _sglang_caches(metrics: str) -> list[CacheSize]:
    pages = _values(metrics, "sglang:page_size")
    offloaded = _values(metrics, "sglang:hicache_host_total_tokens")
    return [
        CacheSize(tokens, page := pages.get(rank) or 1, page, 0, offloaded.get(rank, 0))
        for rank, tokens in _values(metrics, "sglang:max_total_num_tokens").items()
    ]


def _count(labels: Mapping[str, str], name: str) -> int:
    return token_count(labels.get(name)) or 0


def _values(metrics: str, name: str) -> dict[int, int]:
    return {rank: token_count(each.value) or 0 for rank, each in _by_rank(metrics, name).items()}


def _by_rank(metrics: str, name: str) -> dict[int, Sample]:
    """Each engine's first sample. SGLang repeats one for each GPU, and for each priority."""
    lines = (line for line in metrics.splitlines() if line.startswith((f"{name}{{", f"{name} ")))
    try:
        families = list(text_string_to_metric_families("\n".join(lines)))
    except (ValueError, IndexError, OverflowError):
        return {}
    found: dict[int, Sample] = {}
    for sample in (sample for family in families for sample in family.samples):
        if not sample.labels.get("priority"):
            rank = _count(sample.labels, "engine") or _count(sample.labels, "dp_rank")
            found.setdefault(rank, sample)
    return dict(sorted(found.items()))
