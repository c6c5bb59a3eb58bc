"""Reading a server's cache and load from /metrics."""

import pytest

from subagents.admission.cache_size import Activity, CacheSize
from subagents.inference.metrics import Metrics


def caches_in(text):
    return Metrics(text).caches()


def requests_in(text):
    return [each.requests for each in Metrics(text).activities()]


def line(name, value=1.0, **labels):
    pairs = ",".join(f'{label}="{text}"' for label, text in labels.items())
    return f"# HELP {name} text\n{name}{{{pairs}}} {value}\n"


def vllm(**labels):
    return line("vllm:cache_config_info", **labels)


def test_old_and_new_versions_of_vllm():
    old = {"block_size": 16, "num_gpu_blocks": 100}
    assert caches_in(vllm(**old)) == [CacheSize(1600, 16, 16)]
    new = vllm(**old, kv_cache_size_tokens=900, mamba_block_size=None)
    assert caches_in(new) == [CacheSize(900, 16, 16)]


@pytest.mark.parametrize("engines", [1, 2, 8])
def test_a_hybrid_models_state_is_worked_out_whatever_the_number_of_engines(engines):
    """These are the labels of vLLM 0.32 for Qwen3.8-27B with 40 GiB of cache."""
    labels = {
        "block_size": 784,
        "mamba_block_size": 784,
        "num_gpu_blocks": 835 * engines,
        "kv_cache_size_tokens": 641906,
        "kv_cache_max_concurrency": 2.4486803519061584,
        "prefix_match_unit": 16,
    }
    metrics = "".join(vllm(engine=rank, **labels) for rank in range(engines))
    assert caches_in(metrics) == [CacheSize(641906, 784, 16, state_tokens=3 * 784)] * engines


STORED = line("vllm:kv_offload_store_bytes_total", 10**8 * 16 * 2**16) + line(
    "vllm:kv_offload_cpu_allocation_size_sum", 10**8
)


@pytest.mark.parametrize(
    ("gib", "more", "tokens"),
    [
        (None, "", 0),
        (4.0, "", 32_768),
        (4.0, STORED, 65_536),
        (4.0, STORED + line("vllm:kv_offload_config_info", cpu_kv_cache_size_tokens=900), 900),
    ],
)
def test_the_cache_in_cpu_memory_is_reported_or_measured_or_guessed(gib, more, tokens):
    [cache] = caches_in(vllm(block_size=16, num_gpu_blocks=9, kv_offloading_size=gib) + more)
    assert cache.offloaded_tokens == tokens


def test_the_costs_of_a_miss_and_of_a_load_come_from_the_servers_sums():
    sums = {
        "num_requests_running": 2,
        "inter_token_latency_seconds_sum": 25,
        "inter_token_latency_seconds_count": 100,
        "request_prefill_kv_computed_tokens_sum": 800,
        "request_prefill_time_seconds_sum": 2,
        "external_prefix_cache_hits_total": 4000,
        "kv_offload_load_time_total": 0.5,
    }
    lines = [line(f"vllm:{name}", value) for name, value in sums.items()]
    assert Metrics("".join(lines)).activities() == [Activity(2, 100, 2000)]
    assert Metrics("".join(lines[:4])).activities() == [Activity(2)]


def test_each_engine_has_its_own_cache_and_requests():
    metrics = (
        vllm(engine=1, block_size=16, kv_cache_size_tokens=200)
        + vllm(engine=0, block_size=16, kv_cache_size_tokens=100)
        + line("vllm:kv_offload_config_info", engine=1, cpu_kv_cache_size_tokens=900)
        + line("vllm:num_requests_running", 3, engine=0)
        + line("vllm:num_requests_running", 1, engine=1)
        + line("vllm:num_requests_waiting_by_reason", 7, engine=1)
        + line("vllm:num_requests_waiting", 4, engine=1)
    )
    assert [(c.tokens, c.offloaded_tokens) for c in caches_in(metrics)] == [(100, 0), (200, 900)]
    assert requests_in(metrics) == [3, 5]


def test_sglang_repeats_a_figure_for_each_gpu_and_priority():
    metrics = "".join(
        line("sglang:max_total_num_tokens", 5000.0, dp_rank=engine, tp_rank=gpu)
        for engine in (0, 1)
        for gpu in (0, 1)
    )
    metrics += line("sglang:num_running_reqs", 1, priority=5)
    metrics += line("sglang:num_running_reqs", 2, priority="")
    assert caches_in(metrics) == [CacheSize(5000, 1, 1)] * 2
    assert requests_in(metrics) == [2]


@pytest.mark.parametrize(
    "metrics",
    [
        "<html>",
        "vllm:cache_config_info{block_size=",
        vllm(block_size=16, num_gpu_blocks=None),
        vllm(block_size=16, num_gpu_blocks=100, enable_prefix_caching=False),
        line("sglang:max_total_num_tokens", "NaN"),
    ],
)
def test_figures_that_make_no_sense_are_ignored(metrics):
    assert caches_in(metrics) == requests_in(metrics) == []
