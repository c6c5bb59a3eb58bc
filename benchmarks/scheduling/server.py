"""What the benchmark asks of vLLM, besides replies."""

from collections import Counter
from typing import Any

import httpx
from prometheus_client.parser import text_string_to_metric_families

from subagents.admission.cache_size import CacheSize
from subagents.inference.metrics import Metrics


def connect(url: str) -> httpx.AsyncClient:
    return httpx.AsyncClient(
        base_url=url.rstrip("/").removesuffix("/v1"),
        timeout=None,
        limits=httpx.Limits(max_connections=None, max_keepalive_connections=0),
        trust_env=False,
    )


async def model_name(server: httpx.AsyncClient) -> str:
    return str((await server.get("/v1/models")).raise_for_status().json()["data"][0]["id"])


async def tokenize(server: httpx.AsyncClient, **asked: Any) -> list[int]:
    return list((await server.post("/tokenize", json=asked)).raise_for_status().json()["tokens"])


async def metrics(server: httpx.AsyncClient) -> Counter[str]:
    """Each metric, summed over the engines."""
    found: Counter[str] = Counter()
    for family in text_string_to_metric_families((await server.get("/metrics")).text):
        for sample in family.samples:
            found[sample.name.removeprefix("vllm:")] += sample.value
    return found


async def caches(server: httpx.AsyncClient) -> list[CacheSize]:
    return Metrics((await server.get("/metrics")).text).caches()
