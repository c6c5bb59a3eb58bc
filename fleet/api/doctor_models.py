"""`fleet doctor` on a model: its window, streaming, tool calls and cached tokens."""

from collections.abc import AsyncIterator

from board.errors import FleetError
from fleet.api.findings import Finding
from fleet.attempt.models import endpoints_for
from fleet.config.schema import Config
from subagents.inference.capabilities import CapabilityCheck
from subagents.inference.client import Client, TransientError


async def diagnose_model(config: Config, tier: str) -> AsyncIterator[Finding]:
    topic = f"models.{tier}"
    try:
        endpoints = endpoints_for(config, tier)
    except FleetError as error:
        yield Finding(topic, "problem", str(error))
        return
    for endpoint in endpoints:
        try:
            async with Client.open(endpoint) as client:
                await client.probe()
                found = client.endpoint
                yield Finding(
                    topic, "ok", f"{found.model} on {found.kind.name}, at {found.base_url}"
                )
                async for finding in _abilities(client, tier):
                    yield finding
        except FleetError as error:
            yield Finding(topic, "problem", str(error))
        except TransientError as failure:
            fix = "Look at the server's log."
            if failure.status == 200:
                fix = "Turn streaming on in the server, and in any proxy before it."
            yield Finding("  streaming", "problem", f"A request failed: {failure}.\n{fix}")


async def _abilities(client: Client, tier: str) -> AsyncIterator[Finding]:
    kind, trial = client.endpoint.kind, CapabilityCheck(client, client.endpoint)
    if window := client.window:
        yield Finding("  window", "ok", f"{window:,} tokens")
    else:
        yield Finding("  window", "warning", f"unknown. Set context under [models.{tier}].")
    cached = await trial.cached_tokens()
    yield Finding("  streaming", "ok", "replies come as they are written")
    if cached:
        yield Finding("  cache", "ok", f"{cached:,} tokens of a repeated prompt were cached")
    else:
        lack = (
            "it reports no cached tokens" if cached is None else "a repeated prompt was not cached"
        )
        yield Finding("  cache", "warning", f"{lack}. {kind.cache_fix}")
    if await trial.calls_natively():
        yield Finding("  tool calls", "ok", "it calls a tool when told to")
    else:
        yield Finding(
            "  tool calls", "warning", f"they come as text, which fleet reads. {kind.tools_fix}"
        )
