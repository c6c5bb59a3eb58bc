"""`fleet doctor` on a model: its API, window, streaming, cache, tool calls and chat template."""

from collections.abc import AsyncIterator

from board.errors import FleetError
from fleet.agents.models import endpoints_for
from fleet.config.schema import Config
from fleet.doctor import Diagnosis
from fleet.serving import offloading
from subagents.inference.apis.selection import how_to_use
from subagents.inference.capabilities import CapabilityCheck, FirstTurn, TemplateReport
from subagents.inference.client import Client
from subagents.inference.endpoint import Endpoint
from subagents.inference.failures import NotAStream, TransientError
from subagents.inference.probe import Probe
from subagents.inference.servers import VLLM, Kind


async def diagnose_model(config: Config, tier: str) -> AsyncIterator[Diagnosis]:
    topic = f"models.{tier}"
    try:
        endpoints = endpoints_for(config, tier)
    except FleetError as error:
        yield Diagnosis(topic, "problem", str(error))
        return
    for endpoint in endpoints:
        try:
            async with Client.open(endpoint) as client:
                await client.probe()
                found = client.endpoint
                yield Diagnosis(
                    topic, "ok", f"{found.model} on {found.kind.name}, at {found.base_url}"
                )
                async for finding in _abilities(client, tier):
                    yield finding
        except FleetError as error:
            yield Diagnosis(topic, "problem", str(error))
        except TransientError as failure:
            fix = "Look at the server's log."
            if isinstance(failure, NotAStream):
                fix = "Turn streaming on in the server, and in any proxy before it."
            yield Diagnosis("  streaming", "problem", f"A request failed: {failure}.\n{fix}")


async def _abilities(client: Client, tier: str) -> AsyncIterator[Diagnosis]:
    kind, check = client.endpoint.kind, CapabilityCheck(client, client.endpoint)
    yield _api(client.endpoint)
    yield _window(client.window, tier)
    cached = await check.cached_tokens(system := check.cacheable_system())
    yield Diagnosis("  streaming", "ok", "replies come as they are written")
    yield _cache(cached, kind)
    if kind is VLLM and cached:
        yield await _speed(client)
    first = await check.first_turn()
    yield _tool_calls(first, kind)
    await check.second_turn(first)
    yield Diagnosis("  second turn", "ok", "it takes its own reply back, with the call's result")
    yield _template(await check.template(system, first), kind)
    for key in client.endpoint.ignored_settings:
        yield Diagnosis("  settings", "warning", f"it refuses your {key}, so that is not sent.")


def _api(endpoint: Endpoint) -> Diagnosis:
    used, best = endpoint.api, endpoint.kind.api
    if used == "chat" and best != "chat":
        lack = f"chat, on which {endpoint.kind.name} limits caching, thinking or tools."
        return Diagnosis("  api", "warning", f"{lack} {how_to_use(best)}")
    return Diagnosis("  api", "ok", str(used))


def _window(window: int | None, tier: str) -> Diagnosis:
    if window:
        return Diagnosis("  window", "ok", f"{window:,} tokens")
    return Diagnosis("  window", "warning", f"unknown. Set context under [models.{tier}].")


def _cache(cached: int | None, kind: Kind) -> Diagnosis:
    if cached:
        return Diagnosis("  cache", "ok", f"{cached:,} tokens of a repeated prompt were cached")
    lack = "it reports no cached tokens" if cached is None else "a repeated prompt was not cached"
    return Diagnosis("  cache", "warning", f"{lack}. {kind.cache_fix}")


async def _speed(client: Client) -> Diagnosis:
    """Report the cache's size from new metrics. They show CPU memory only after a request."""
    if not (caches := (await Probe(client.http, client.endpoint).metrics()).caches()):
        lack = "/metrics gives no cache size, so fleet has to guess how many agents fit."
        return Diagnosis("  speed", "warning", f"{lack} Leave out --disable-log-stats.")
    cache = caches[0]
    sizes = f"it caches {cache.tokens:,} tokens, and {cache.offloaded_tokens:,} in CPU memory"
    if advice := offloading.advice(client.name, cache):
        return Diagnosis("  speed", "warning", f"{sizes}.\n{advice}")
    return Diagnosis("  speed", "ok", sizes)


def _tool_calls(first: FirstTurn, kind: Kind) -> Diagnosis:
    if first.is_native:
        return Diagnosis("  tool calls", "ok", "it calls a tool when told to")
    return Diagnosis(
        "  tool calls", "warning", f"they come as text, which fleet reads. {kind.tools_fix}"
    )


def _template(report: TemplateReport, kind: Kind) -> Diagnosis:
    topic = "  template"
    if report.keeps_calls is None:
        return Diagnosis(topic, "warning", "not tested, since the server does not count tokens.")
    if not report.keeps_calls:
        fault = "It drops past tool calls, so an agent would not see what it has done."
        return Diagnosis(topic, "problem", f"{fault}\n{kind.template_fix}")
    if report.changed_tokens:
        fault = (
            f"a new turn changes earlier text: {report.changed_tokens:,} tokens missed the cache."
        )
        return Diagnosis(topic, "warning", f"{fault} {kind.template_fix}")
    if report.changed_tokens is None:
        return Diagnosis(topic, "ok", "it keeps past tool calls")
    return Diagnosis(
        topic, "ok", "it keeps past tool calls, and a new turn changes no earlier text"
    )
