"""What a checkout's own files would make fleet start, open or send, in words for a person."""

import hashlib
import re
import shlex
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from board.errors import InvalidInput
from fleet.config import variables
from fleet.config.loading import load
from fleet.config.roles import Role
from fleet.config.schema import Config, ForgeSettings, McpServer
from mcp_servers.permissions.policy import Mode

# Each allows all that those before it do.
_MODES: Sequence[Mode] = ("read-only", "ask", "edit", "auto")
# Many services have a token in the host's place, so only a domain name or an IP address counts.
_SCHEME_AND_HOST = re.compile(
    r"(?P<scheme>\w+://)(?:[^/?#]*@)?+"
    r"(?:(?P<host>(?:[a-z\d-]+\.)+(?:[a-z]{2,12}|\d{1,3}))(?=[:/?]|$))?"
)


class Exposure(str):
    """A grant that starts something outside the sandbox, or that may send a key away."""


def added_by(checkout: Path, instead: Mapping[Path, str] = {}) -> list[str]:
    """All that goes beyond the user's own config and variables. `instead` is as for `load`."""
    try:
        own = load(None)
    except InvalidInput:  # the user's file is valid only together with the project's
        own = Config()
    config, known = load(checkout, instead), set(_grants(own))
    added = (each for each in _grants(config) if each not in known)
    return [*added, *_wider_modes(config, own), *_more_tools(config, own)]


def _wider_modes(config: Config, own: Config) -> Iterator[str]:
    usual, mode = own.permissions.mode, config.permissions.mode
    if _MODES.index(mode) > _MODES.index(usual):
        yield f'Let agents work in the mode "{mode}" (permissions.mode)'
    for name, role in config.agents.items():
        allowed = own.agents.get(name, Role()).mode or usual
        if role.mode and _MODES.index(role.mode) > _MODES.index(allowed):
            yield f'Let the role {name} work in the mode "{role.mode}" (agents.{name}.mode)'


def _more_tools(config: Config, own: Config) -> Iterator[str]:
    """Where the user's own file gives a role or a server only some tools."""

    def lists(each: Config) -> dict[str, Sequence[str]]:
        roles = {f"agents.{name}": role.tools for name, role in each.agents.items()}
        return roles | {f"mcp.{name}": server.tools for name, server in each.servers.items()}

    theirs = lists(config)
    for table, allowed in lists(own).items():
        for glob in theirs.get(table, ()):
            if "*" not in allowed and glob not in allowed:
                yield f"Let agents use the tools {glob} ({table}.tools)"


def _grants(config: Config) -> Iterator[str]:
    if command := config.notify.command:
        yield Exposure(f"Start `{command}` outside the sandbox (notify)")
    yield from map(_notify_url, config.notify.urls)
    for name, server in config.servers.items():
        yield _server(name, server)
    for name in config.agents:
        if agent := config.external(name):
            given = _given(agent.env, dict.fromkeys([*agent.login, *agent.inherited_env], ""))
            command = shlex.join(agent.argv)
            yield Exposure(f"Start `{command}` with network access{given} (agents.{name})")
    for name, model in config.models.items():
        key = {f"the key in ${model.api_key_env}": ""} if model.api_key_env else {}
        where = " and ".join(model.base_url)
        given = _given(key, model.headers)
        yield _exposure_if(given, f"Send your code to {where}{given} (models.{name})")
    if address := config.cluster.address:
        yield Exposure(f"Send your code to the Ray cluster at {address} (cluster)")
    yield from _forge(config.forge)
    yield from _commands(config)
    yield from _openings(config)


def _notify_url(url: str) -> str:
    """The address may be a secret, so a digest stands for all but its scheme and host."""
    places = [f"${name}" for name in sorted(variables.referenced([url]))]
    if written := variables.without_references(url):
        found = _SCHEME_AND_HOST.match(written)
        shown = f"{found['scheme']}{found['host'] or ''}" if found else ""
        places.insert(0, f"{shown}… (digest {hashlib.sha256(url.encode()).hexdigest()[:16]})")
    return Exposure(f"Send cards' questions and results to {', with '.join(places)} (notify.urls)")


def _server(name: str, server: McpServer) -> str:
    if server.url:
        secret = (oauth := server.oauth) and oauth.client_secret_env
        login = {f"${secret} sent to {oauth.issuer}": ""} if oauth and secret else {}
        given = _given(server.headers, login)
        line = f"Send tool calls to {server.url}{given} (mcp.{name})"
        return _exposure_if(given or "${" in line, line)
    command = shlex.join([server.command or "", *server.args])
    where = "in" if server.scope == "card" else "outside"
    folder = f" in {server.cwd}," if server.cwd else ""
    line = f"Start `{command}`{folder} {where} the sandbox{_given(server.env)} (mcp.{name})"
    return _exposure_if(server.scope != "card" or server.env or "${" in line, line)


def _forge(forge: ForgeSettings) -> Iterator[str]:
    if forge.kind or forge.url or forge.repository or forge.token_env:
        login = f"the token in ${forge.token_env}" if forge.token_env else "your login"
        where = " at ".join(filter(None, [forge.repository, forge.url])) or "the remote's forge"
        line = f"Send pull requests to {where}, with {login} (forge)"
        yield _exposure_if(forge.kind or forge.url or forge.token_env, line)
    yield from (f"Let the comments of {name} steer agents (forge.bots)" for name in forge.bots)
    if forge.label:
        yield f"Make cards of the issues with the label {forge.label} (forge.label)"


def _commands(config: Config) -> Iterator[str]:
    if config.permissions.sandbox == "off":
        yield Exposure("Run agents' commands with no sandbox (permissions.sandbox)")
        for check in config.merge_checks:
            yield Exposure(f"Run `{check}` with no sandbox (verify)")
    # A list of hosts is shown on a line of its own, and dropping it opens more.
    reach = "access to the listed hosts" if config.permissions.hosts else "network access"
    is_exposed = config.permissions.sandbox == "off" or config.permissions.logins
    for command in config.setup:
        yield _exposure_if(is_exposed, f"Run `{command}` with {reach} (setup)")


def _openings(config: Config) -> Iterator[str]:
    permissions, workspace = config.permissions, config.workspace
    if permissions.network is True:
        yield "Open the whole network to commands (permissions.network)"
    lists: dict[str, Sequence[object]] = {
        "Let commands reach {} (permissions.network)": permissions.hosts,
        "Let commands reach port {} of this machine (permissions.ports)": permissions.ports,
        "Allow {} without asking (permissions.allow)": permissions.allow,
    }
    yield from (line.format(each) for line, values in lists.items() for each in values)
    # Any of these may hold a key.
    lists = {
        "Give commands ${} (permissions.env)": permissions.env,
        "Give setup your login in {} (permissions.logins)": permissions.logins,
        "Let commands read {} (permissions.readable)": permissions.readable,
        "Show agents your ignored {} (workspace)": [*workspace.copy_, *(workspace.share or ())],
    }
    yield from (Exposure(line.format(each)) for line, values in lists.items() for each in values)


def _exposure_if(is_one: object, line: str) -> str:
    return Exposure(line) if is_one else line


def _given(*tables: Mapping[str, str]) -> str:
    items = [f"{name}={text}" if text else name for each in tables for name, text in each.items()]
    return f", with {', '.join(items)}" if items else ""
