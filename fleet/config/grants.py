"""What a checkout's own files would make fleet start, open or send, in words for a person."""

import shlex
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from board.errors import InvalidInput
from fleet.config.loading import load
from fleet.config.schema import Config, ForgeSettings, McpServer


def added_by(checkout: Path) -> list[str]:
    """All that goes beyond the user's own config and variables."""
    try:
        own = set(_grants(load(None)))
    except InvalidInput:  # the user's file is valid only together with the project's
        own = set(_grants(Config()))
    return [each for each in _grants(load(checkout)) if each not in own]


def _grants(config: Config) -> Iterator[str]:
    if command := config.notify.command:
        yield f"Start `{command}` outside the sandbox (notify)"
    for name, server in config.servers.items():
        yield _server(name, server)
    for name in config.agents:
        if agent := config.external(name):
            given = _given(agent.env, dict.fromkeys([*agent.login, *agent.inherited_env], ""))
            yield f"Start `{shlex.join(agent.argv)}` with network access{given} (agents.{name})"
    for name, model in config.models.items():
        key = {f"the key in ${model.api_key_env}": ""} if model.api_key_env else {}
        where = " and ".join(model.base_url)
        yield f"Send your code to {where}{_given(key, model.headers)} (models.{name})"
    if address := config.cluster.address:
        yield f"Send your code to the Ray cluster at {address} (cluster)"
    yield from _forge(config.forge)
    yield from _commands(config)
    yield from _openings(config)


def _server(name: str, server: McpServer) -> str:
    if server.url:
        secret = (oauth := server.oauth) and oauth.client_secret_env
        login = {f"${secret} sent to {oauth.issuer}": ""} if oauth and secret else {}
        return f"Send tool calls to {server.url}{_given(server.headers, login)} (mcp.{name})"
    command = shlex.join([server.command or "", *server.args])
    where = "in" if server.scope == "card" else "outside"
    folder = f" in {server.cwd}," if server.cwd else ""
    return f"Start `{command}`{folder} {where} the sandbox{_given(server.env)} (mcp.{name})"


def _forge(forge: ForgeSettings) -> Iterator[str]:
    if forge.kind or forge.url or forge.repository or forge.token_env:
        login = f"the token in ${forge.token_env}" if forge.token_env else "your login"
        where = " at ".join(filter(None, [forge.repository, forge.url])) or "the remote's forge"
        yield f"Send pull requests to {where}, with {login} (forge)"
    yield from (f"Let the comments of {name} steer agents (forge.bots)" for name in forge.bots)
    if forge.label:
        yield f"Make cards of the issues with the label {forge.label} (forge.label)"


def _commands(config: Config) -> Iterator[str]:
    if config.permissions.sandbox == "off":
        yield "Run agents' commands with no sandbox (permissions.sandbox)"
        yield from (f"Run `{check}` with no sandbox (verify)" for check in config.merge_checks)
    # A list of hosts is shown on a line of its own, and dropping it opens more.
    reach = "access to the listed hosts" if config.permissions.hosts else "network access"
    yield from (f"Run `{command}` with {reach} (setup)" for command in config.setup)


def _openings(config: Config) -> Iterator[str]:
    permissions, workspace = config.permissions, config.workspace
    if permissions.network is True:
        yield "Open the whole network to commands (permissions.network)"
    lists: dict[str, Sequence[object]] = {
        "Let commands reach {} (permissions.network)": permissions.hosts,
        "Let commands reach port {} of this machine (permissions.ports)": permissions.ports,
        "Give commands ${} (permissions.env)": permissions.env,
        "Give setup your login in {} (permissions.logins)": permissions.logins,
        "Let commands read {} (permissions.readable)": permissions.readable,
        "Allow {} without asking (permissions.allow)": permissions.allow,
        "Show agents your ignored {} (workspace)": [*workspace.copy_, *(workspace.share or ())],
    }
    yield from (line.format(each) for line, values in lists.items() for each in values)
    if permissions.mode in ("auto", "edit"):
        yield f'Let agents work in the mode "{permissions.mode}" (permissions.mode)'


def _given(*tables: Mapping[str, str]) -> str:
    items = [f"{name}={text}" if text else name for each in tables for name, text in each.items()]
    return f", with {', '.join(items)}" if items else ""
