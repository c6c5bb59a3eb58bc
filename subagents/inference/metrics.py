"""Reads the size of a server's prefix cache, and its activity, from the text of /metrics."""

import math
import re
from collections import defaultdict
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace

from prometheus_client.parser import text_string_to_metric_families
from prometheus_client.samples import Sample

from subagents.admission.cache_size import Activity, CacheSize
from subagents.reported_usage import amount, token_count

_REQUEST_GAUGES = (
    ("vllm:num_requests_running", "vllm:num_requests_waiting"),
    ("sglang:num_running_reqs", "sglang:num_queue_reqs"),
)
# The blocks of one recurrent state in Qwen's hybrid models, for a server that does not show it.
_USUAL_STATE_BLOCKS = 3
# A token's bytes in the cache of a middle-sized model, until the server has stored some.
_USUAL_TOKEN_BYTES = 128 << 10
_MAX_COUNTER = 2**63


class Metrics:
    """Each method gives one item for each engine, in the order of their data-parallel ranks.

    It gives none if the figures are missing or make no sense.
    """

    def __init__(self, text: str) -> None:
        self._lines: dict[str, list[str]] = defaultdict(list)
        for line in re.finditer(r"^([\w:]+)[{ ].*", text, re.MULTILINE):
            self._lines[line[1]].append(line[0])

    def caches(self) -> list[CacheSize]:
        caches = self._vllm_caches() or self._sglang_caches()
        return caches if all(each.tokens and each.block for each in caches) else []

    def activities(self) -> list[Activity]:
        for names in _REQUEST_GAUGES:
            running, waiting = map(self._values, names)
            if running:
                return [self._activity(rank, n + waiting[rank]) for rank, n in running.items()]
        return []

    def _activity(self, rank: int, requests: float) -> Activity:
        """The costs are means since the server's start."""
        step = self._ratio(
            rank, "inter_token_latency_seconds_sum", "inter_token_latency_seconds_count"
        )
        computed = self._ratio(
            rank, "request_prefill_kv_computed_tokens_sum", "request_prefill_time_seconds_sum"
        )
        loaded = self._ratio(rank, "external_prefix_cache_hits_total", "kv_offload_load_time_total")
        usual = Activity()
        return Activity(
            round(requests),
            step * computed or usual.computed_per_step,
            step * loaded or usual.loaded_per_step,
        )

    def _vllm_caches(self) -> list[CacheSize]:
        engines = self._by_rank("vllm:cache_config_info")
        sizes = {
            rank: (_vllm_cache(sample.labels, len(engines)), sample.labels)
            for rank, sample in engines.items()
            if sample.labels.get("enable_prefix_caching") != "False"
        }
        return [
            replace(size, offloaded_tokens=self._offloaded_tokens(rank, size.block, labels))
            for rank, (size, labels) in sizes.items()
        ]

    def _offloaded_tokens(self, rank: int, block: int, labels: Mapping[str, str]) -> int:
        """vLLM 0.36 reports them. Before that, they follow from the bytes of the stored blocks."""
        reported = self._by_rank("vllm:kv_offload_config_info").get(rank)
        if reported and (tokens := _count(reported.labels, "cpu_kv_cache_size_tokens")):
            return tokens
        stored = self._ratio(
            rank, "kv_offload_store_bytes_total", "kv_offload_cpu_allocation_size_sum"
        )
        gib = amount(labels.get("kv_offloading_size")) or 0
        return int(gib * 2**30 * (block / stored if stored else 1 / _USUAL_TOKEN_BYTES))

    def _sglang_caches(self) -> list[CacheSize]:
        pages, offloaded = map(
            self._values, ("sglang:page_size", "sglang:hicache_host_total_tokens")
        )
        return [
            CacheSize(int(tokens), page := int(pages[rank]) or 1, page, 0, int(offloaded[rank]))
            for rank, tokens in self._values("sglang:max_total_num_tokens").items()
        ]

    def _ratio(self, rank: int, above: str, below: str) -> float:
        """Of two of vLLM's metrics. 0 if either is missing."""
        divisor = self._values(f"vllm:{below}")[rank]
        return (divisor and amount(self._values(f"vllm:{above}")[rank] / divisor)) or 0

    def _values(self, name: str) -> dict[int, float]:
        """An engine with no value has 0."""
        samples = self._by_rank(name).items()
        return defaultdict(
            float, {rank: amount(each.value, _MAX_COUNTER) or 0 for rank, each in samples}
        )

    def _by_rank(self, name: str) -> dict[int, Sample]:
        """Each engine's first sample. SGLang repeats one for each GPU, and for each priority."""
        found: dict[int, Sample] = {}
        with suppress(ValueError, IndexError, OverflowError):
            for family in text_string_to_metric_families("\n".join(self._lines[name])):
                for sample in (each for each in family.samples if not each.labels.get("priority")):
                    rank = _count(sample.labels, "engine") or _count(sample.labels, "dp_rank")
                    found.setdefault(rank, sample)
        return dict(sorted(found.items()))


def _vllm_cache(labels: Mapping[str, str], engines: int) -> CacheSize:
    # The number of blocks is the sum over all engines. The other labels are one engine's.
    block, blocks = _count(labels, "block_size"), _count(labels, "num_gpu_blocks") // engines
    # Older servers give only blocks, whose sum is too high for some hybrid models.
    tokens = _count(labels, "kv_cache_size_tokens") or blocks * block
    is_hybrid = block and _count(labels, "mamba_block_size")
    state = _state_blocks(labels, blocks, tokens / block) * block if is_hybrid else 0
    return CacheSize(tokens, block, _count(labels, "prefix_match_unit") or block, state)


def _state_blocks(labels: Mapping[str, str], all_blocks: int, token_blocks: float) -> int:
    """vLLM's concurrency assumes that a request holds a full window of tokens and two states."""
    if concurrency := amount(labels.get("kv_cache_max_concurrency")):
        blocks = (all_blocks - token_blocks) / concurrency / 2
        if 1 <= blocks < token_blocks:
            return math.floor(blocks + 0.01)
    return _USUAL_STATE_BLOCKS


def _count(labels: Mapping[str, str], name: str) -> int:
    return token_count(labels.get(name)) or 0
