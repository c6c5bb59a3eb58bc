"""Tells an agent what its commands can reach. It is the same for every card of a run."""

from collections.abc import Iterator, Sequence

from fleet.config.schema import Config
from subagents.prompt import text


def surroundings(config: Config) -> str:
    return "\n".join(f"- {line}" for line in _lines(config))


def _lines(config: Config) -> Iterator[str]:
    permissions = config.permissions
    is_sandboxed = permissions.sandbox != "off"
    network = permissions.network if is_sandboxed else True
    yield text("where")
    yield text("sandboxed" if is_sandboxed else "unsandboxed")
    yield _network(network)
    if permissions.ports:
        yield text("ports", ports=", ".join(map(str, sorted(set(permissions.ports)))))
    yield text("setup", setup="; ".join(config.setup)) if config.setup else text("no_setup")
    yield text("servers")


def _network(allowed: bool | Sequence[str]) -> str:
    if allowed and not isinstance(allowed, bool):
        return text("network_hosts", hosts=", ".join(allowed))
    return text("network_on" if allowed else "network_off")
