"""Asks a server for its models, window and cache size before any card depends on it."""

import asyncio
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

import httpx
from prometheus_client.parser import text_string_to_metric_families

from board.errors import EnvironmentProblem, did_you_mean
from mcp_servers.text import encodable
from subagents.inference import servers
from subagents.inference.endpoint import Endpoint
from subagents.inference.servers import Kind
from subagents.reported_usage import token_count

PROBE_SECONDS = 5
LOADING_SECONDS = 300
SMALLEST_WINDOW = 8000

HOW_TO_GET_A_SERVER = (
    "Start one with `fleet serve`, which runs `vllm serve` with the flags that fleet needs,\n"
    "or name one that runs: set FLEET_BASE_URL, or base_url under [models.default] in fleet.toml."
)


class ServerUnreachable(EnvironmentProblem):
    """No server answers, for now."""


def key_refused(endpoint: Endpoint, status: int) -> EnvironmentProblem:
    return EnvironmentProblem(
        f"The model server at {endpoint.base_url} refused the API key (HTTP {status}).",
        "Set FLEET_API_KEY, or name the key's variable with api_key_env in fleet.toml.",
    )


def cache_in(metrics: str) -> dict[str, int]:
    """The capacity and the block of vLLM's prefix cache, unless that is off."""
    lines = (line for line in metrics.splitlines() if line.startswith("vllm:cache_config_info"))
    families = text_string_to_metric_families("\n".join(lines))
    # With data parallelism there are several engines, each with a cache of its own.
    engines = [sample.labels for family in families for sample in family.samples]
    if not engines or engines[0].get("enable_prefix_caching") == "False":
        return {}
    block, capacity = int(engines[0]["block_size"]), 0
    for labels in engines:
        # Older servers give only blocks, whose sum is wrong for hybrid models.
        tokens = labels.get("kv_cache_size_tokens", "")
        capacity += int(tokens) if tokens.isdigit() else int(labels["num_gpu_blocks"]) * block
    if not (token_count(capacity) and token_count(block)):
        return {}
    return {"capacity": capacity, "block": block}


@dataclass(frozen=True)
class Probe:
    http: httpx.AsyncClient
    endpoint: Endpoint

    async def run(self) -> Endpoint:
        """The endpoint, with what the config left open filled in by the server."""
        endpoint = self.endpoint
        listed = await self._models(endpoint.base_url)
        if listed is None and await self._models(f"{endpoint.base_url}/v1"):
            raise EnvironmentProblem(
                f"The model server's API is not at {endpoint.base_url}.",
                f"Use {endpoint.base_url}/v1 as the base URL.",
            )
        kind = await self._kind(listed or {})
        name = self._choose(listed or {}, kind)
        served = await self._served_window(kind, name, (listed or {}).get(name, {}))
        window = min(filter(None, [endpoint.window, served]), default=None)
        # A user who sets `context` that low has accepted it.
        if window and window < SMALLEST_WINDOW and window != endpoint.window:
            raise EnvironmentProblem(
                f"{name} is served with a window of {window:,} tokens, and an agent needs "
                f"{SMALLEST_WINDOW:,} or more to work in.",
                kind.window_fix,
            )
        found = replace(endpoint, model=name, window=window, kind=kind)
        return replace(found, **await self._cache()) if kind is servers.VLLM else found

    async def _cache(self) -> dict[str, Any]:
        with suppress(httpx.HTTPError, ValueError, KeyError):
            metrics = await self.http.get(f"{self.endpoint.root}/metrics", timeout=PROBE_SECONDS)
            return cache_in(metrics.text)
        return {}

    async def _models(self, base: str) -> dict[str, Any] | None:
        """The models by name, or None from a server that has no such list."""
        try:
            async with asyncio.timeout(PROBE_SECONDS):
                response = await self.http.get(f"{base}/models")
        except (httpx.HTTPError, TimeoutError) as error:
            raise self._unreachable(str(error) or f"no answer within {PROBE_SECONDS} s") from error
        if response.status_code in (401, 403):
            raise key_refused(self.endpoint, response.status_code)
        if response.is_server_error:
            raise self._unreachable(f"HTTP {response.status_code}")
        try:
            return {encodable(entry["id"]): entry for entry in response.json()["data"]}
        except (ValueError, KeyError, TypeError, AttributeError, RecursionError):
            return None

    async def _kind(self, listed: dict[str, Any]) -> Kind:
        if httpx.URL(self.endpoint.base_url).host == "api.openai.com":
            return servers.OPENAI
        owners = [str(entry.get("owned_by")) for entry in listed.values()]
        if known := next(filter(None, map(servers.BY_OWNER.get, owners)), None):
            return known
        # Ollama's `owned_by` is a model's namespace, so only its own API identifies it.
        return servers.OLLAMA if "models" in await self._native("/api/ps") else servers.OTHER

    def _choose(self, listed: dict[str, Any], kind: Kind) -> str:
        url, name, offer = self.endpoint.base_url, self.endpoint.model, ", ".join(list(listed)[:20])
        if name is None and len(listed) == 1:
            return next(iter(listed))
        if name is None:
            found = f"several models: {offer}" if listed else "no model"
            raise EnvironmentProblem(
                f"The server at {url} lists {found}.",
                "Name one: set FLEET_MODEL, or model under [models.default] in fleet.toml.",
            )
        # Other servers take aliases that they do not list.
        if name not in listed and kind is servers.VLLM:
            raise EnvironmentProblem(
                f"The server at {url} does not serve {name!r}.",
                f"{did_you_mean(name, listed)}It serves: {offer}.",
            )
        return name

    async def _served_window(self, kind: Kind, name: str, entry: dict[str, Any]) -> int | None:
        """The window that requests really get, which may be far below the model's own."""
        sizes = [entry.get(key) for key in ("max_model_len", "context_length", "context_window")]
        with suppress(LookupError, TypeError, AttributeError):
            match kind:
                case servers.LLAMA_CPP:
                    settings = (await self._native("/props", model=name))[
                        "default_generation_settings"
                    ]
                    sizes = [settings["n_ctx"]]
                case servers.OLLAMA:
                    sizes = await self._windows_in_ollama(name)
                case servers.LM_STUDIO:
                    sizes = await self._windows_in_lm_studio(name)
        return min(filter(None, map(token_count, sizes)), default=None)

    async def _windows_in_ollama(self, name: str) -> list[Any]:
        """Ollama sets the window when it loads a model. A request with no prompt loads it."""
        with suppress(httpx.HTTPError):
            url = f"{self.endpoint.root}/api/generate"
            await self.http.post(url, json={"model": name}, timeout=LOADING_SECONDS)
        loaded = (await self._native("/api/ps"))["models"]
        return [
            each["context_length"] for each in loaded if each["name"] in (name, f"{name}:latest")
        ]

    async def _windows_in_lm_studio(self, name: str) -> list[Any]:
        return [
            instance["config"]["context_length"]
            for model in (await self._native("/api/v1/models"))["models"]
            for instance in model["loaded_instances"]
            if name in (model["key"], instance["id"])
        ]

    async def _native(self, path: str, **query: str) -> dict[str, Any]:
        """Get a route of the server's own API. Returns an empty dict on any failure."""
        try:
            response = await self.http.get(
                self.endpoint.root + path, params=query, timeout=PROBE_SECONDS
            )
            return dict(response.raise_for_status().json())
        except (httpx.HTTPError, ValueError, TypeError, RecursionError):
            return {}

    def _unreachable(self, why: str) -> ServerUnreachable:
        url = self.endpoint.base_url
        return ServerUnreachable(f"No model server answers at {url} ({why}).", HOW_TO_GET_A_SERVER)
