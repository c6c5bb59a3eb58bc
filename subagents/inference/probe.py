"""Asks a server for its models, window and cache size before any card depends on it."""

import asyncio
import re
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

import httpx2

from board.errors import EnvironmentProblem, did_you_mean
from mcp_servers.text import encodable
from subagents.inference import servers
from subagents.inference.endpoint import Endpoint
from subagents.inference.failures import TransientError, key_refused
from subagents.inference.metrics import Metrics
from subagents.inference.servers import Kind
from subagents.reported_usage import amount, token_count

PROBE_SECONDS = 5
LOADING_SECONDS = 300
SMALLEST_WINDOW = 8000

# Anthropic lists its models only with this header. Other servers ignore it.
_ANTHROPIC_VERSION = {"anthropic-version": "2023-06-01"}
# Where vLLM and SGLang, OpenRouter, Groq, Mistral, and Anthropic and LiteLLM list a model's window.
_WINDOW_KEYS = (
    "max_model_len",
    "context_length",
    "context_window",
    "max_context_length",
    "max_input_tokens",
)
_OLLAMA_SAMPLING = {"temperature": 0.8, "top_p": 0.9}
_FAILURES = (httpx2.HTTPError, TransientError)

HOW_TO_GET_A_SERVER = (
    "Start one with `fleet serve`, which runs `vllm serve` with the flags that fleet needs,\n"
    "or name one that runs: set FLEET_BASE_URL, or base_url under [models.default] in fleet.toml."
)


class ServerUnreachable(EnvironmentProblem):
    """No server answers, for now."""


@dataclass(frozen=True)
class Probe:
    http: httpx2.AsyncClient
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
        if endpoint.images is None and kind is servers.OLLAMA:
            found = replace(found, images=await self._takes_images_in_ollama(name))
        match kind:
            case servers.VLLM | servers.SGLANG:
                return replace(found, caches=tuple((await self.metrics()).caches()))
            case servers.OLLAMA:
                return replace(found, **await self._sampling_in_ollama(name))
            case servers.OPENROUTER:
                return replace(found, needs_cache_marks=_needs_cache_marks(name, listed or {}))
        return found

    async def metrics(self) -> Metrics:
        """They are empty on any failure."""
        with suppress(*_FAILURES, TimeoutError):
            async with asyncio.timeout(PROBE_SECONDS):
                return Metrics((await self.http.get(f"{self.endpoint.root}/metrics")).text)
        return Metrics("")

    async def _models(self, base: str) -> dict[str, Any] | None:
        """The models by name, or None from a server that has no such list."""
        try:
            async with asyncio.timeout(PROBE_SECONDS):
                response = await self.http.get(f"{base}/models", headers=_ANTHROPIC_VERSION)
        except (*_FAILURES, TimeoutError) as error:
            raise self._unreachable(str(error) or f"no answer within {PROBE_SECONDS} s") from error
        if response.status_code in (401, 403):
            raise key_refused(self.endpoint, response.status_code)
        if response.is_server_error:
            raise self._unreachable(f"HTTP {response.status_code}")
        try:
            listed = response.json()
            # Together gives a bare list.
            entries = listed if isinstance(listed, list) else listed["data"]
            return {encodable(entry["id"]): entry for entry in entries}
        except (ValueError, KeyError, TypeError, AttributeError, RecursionError):
            return None

    async def _kind(self, listed: dict[str, Any]) -> Kind:
        if known := servers.BY_HOST.get(httpx2.URL(self.endpoint.base_url).host):
            return known
        owners = [str(entry.get("owned_by")) for entry in listed.values()]
        if known := next(filter(None, map(servers.BY_OWNER.get, owners)), None):
            return known
        if any("canonical_slug" in entry for entry in listed.values()):  # behind a proxy
            return servers.OPENROUTER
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
        sizes = [entry.get(key) for key in _WINDOW_KEYS]
        with suppress(LookupError, TypeError, AttributeError):
            match kind:
                case servers.LLAMA_CPP:
                    props = await self._native("/props", params={"model": name})
                    sizes = [props["default_generation_settings"]["n_ctx"]]
                case servers.ANTHROPIC:  # its list is paged, and has no aliases
                    model = await self._native(f"/v1/models/{name}", headers=_ANTHROPIC_VERSION)
                    sizes += [model["max_input_tokens"]]
                case servers.OLLAMA:
                    sizes = await self._windows_in_ollama(name)
                case servers.LM_STUDIO:
                    sizes = await self._windows_in_lm_studio(name)
        return min(filter(None, map(token_count, sizes)), default=None)

    async def _windows_in_ollama(self, name: str) -> list[Any]:
        """Ollama sets the window when it loads a model. A request with no prompt loads it."""
        await self._native("/api/generate", "POST", LOADING_SECONDS, json={"model": name})
        loaded = (await self._native("/api/ps"))["models"]
        return [
            each["context_length"] for each in loaded if each["name"] in (name, f"{name}:latest")
        ]

    async def _takes_images_in_ollama(self, name: str) -> bool | None:
        """Other servers refuse an image that the model cannot see. Ollama may just drop it."""
        shown = await self._native("/api/show", "POST", json={"model": name})
        return "vision" in str(shown["capabilities"]) if "capabilities" in shown else None

    async def _sampling_in_ollama(self, name: str) -> dict[str, Any]:
        """Ollama's OpenAI routes use 1.0 for a setting that is not sent, not the model's own."""
        shown = await self._native("/api/show", "POST", json={"model": name})
        own = dict(re.findall(r"^(\w+) +(\S+)$", str(shown.get("parameters")), re.MULTILINE))
        sampling = {key: amount(own.get(key, usual)) for key, usual in _OLLAMA_SAMPLING.items()}
        return {
            key: value for key, value in sampling.items() if getattr(self.endpoint, key) is None
        }

    async def _windows_in_lm_studio(self, name: str) -> list[Any]:
        return [
            instance["config"]["context_length"]
            for model in (await self._native("/api/v1/models"))["models"]
            for instance in model["loaded_instances"]
            if name in (model["key"], instance["id"])
        ]

    async def _native(
        self, path: str, method: str = "GET", seconds: float = PROBE_SECONDS, **request: Any
    ) -> dict[str, Any]:
        """Call a route of the server's own API. Returns an empty dict on any failure."""
        try:
            url = self.endpoint.root + path
            response = await self.http.request(method, url, timeout=seconds, **request)
            return dict(response.raise_for_status().json())
        except (*_FAILURES, httpx2.InvalidURL, ValueError, TypeError, RecursionError):
            return {}

    def _unreachable(self, why: str) -> ServerUnreachable:
        url = self.endpoint.base_url
        return ServerUnreachable(f"No model server answers at {url} ({why}).", HOW_TO_GET_A_SERVER)


def _needs_cache_marks(name: str, listed: dict[str, Any]) -> bool:
    """OpenRouter lists a price for writing to the cache. Google and OpenAI cache without marks."""
    # A variant such as `:nitro` is not listed.
    pricing = (listed.get(name) or listed.get(name.partition(":")[0], {})).get("pricing")
    is_priced = isinstance(pricing, dict) and bool(amount(pricing.get("input_cache_write")))
    return "claude" in name or (is_priced and not re.match(r"~?(google|openai)/", name))
