"""Translates the MCP files of Claude Code, VS Code and Cursor into [mcp.NAME] tables."""

import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pyjson5

from board.errors import InvalidInput

_Table = dict[str, Any]
_KEYS = {
    **{key: key for key in ("command", "args", "env", "cwd", "url", "headers")},
    "serverUrl": "url",
    "httpUrl": "url",
}
_TYPES = ("stdio", "local", "http", "streamablehttp", "sse")
# Any other key is a remark, or concerns only that client's own screens.
_UNSUPPORTED = {
    "envFile": "Export its variables, and name them under env",
    "headersHelper": "Give the headers, with ${VARIABLES}",
    "disabledTools": "List the others under tools",
    "sandboxEnabled": 'Use scope = "card"',
    "oauth": "Give the client under oauth",
    "auth": "Give the client under oauth",
}
_REFERENCE = re.compile(r"\$\{([^}]*)\}")
_MAX_DEPTH = 50


def servers_in(text: str, file: Path, checkout: Path, skip: Collection[str]) -> _Table:
    try:
        top = pyjson5.decode(text, maxdepth=_MAX_DEPTH)
        listed = {name: dict(each) for name, each in _unwrapped(top, checkout).items()}
        inputs = {each["id"]: each for each in top.get("mcp", top).get("inputs", ())}
    except (pyjson5.Json5Exception, ValueError, KeyError, TypeError, AttributeError) as error:
        problem = error.message if isinstance(error, pyjson5.Json5Exception) else repr(error)
        raise InvalidInput(
            f"{file} cannot be read as a list of MCP servers ({problem}).",
            'It must be JSON of the form {"mcpServers": {"NAME": {"command": "…"}}}.',
        ) from None
    return {
        name: _Entry(file, checkout, name, inputs).translate(entry)
        for name, entry in listed.items()
        if name not in skip and not entry.get("disabled") and entry.get("enabled", True)
    }


def _unwrapped(top: _Table, checkout: Path) -> _Table:
    """VS Code's settings.json and ~/.claude.json hold much else beside their servers."""
    wrappers = [
        top.get("mcpServers"),
        top.get("servers"),
        top.get("mcp.servers"),
        top.get("mcp", {}).get("servers"),
        top.get("projects", {}).get(str(checkout), {}).get("mcpServers"),
    ]
    if any(each is not None for each in wrappers):
        return {name: entry for each in wrappers for name, entry in (each or {}).items()}
    return {name: entry for name, entry in top.items() if name not in ("$schema", "inputs")}


@dataclass(frozen=True)
class _Entry:
    file: Path
    checkout: Path
    name: str
    inputs: Mapping[str, _Table]

    def translate(self, entry: _Table) -> _Table:
        given = str(entry.get("type") or entry.get("transport") or "stdio")
        if (kind := re.sub(r"[-_]", "", given).lower()) not in _TYPES:
            raise self._cannot(f"the type {given!r}", "Use stdio, HTTP or SSE")
        for key in (each for each in _UNSUPPORTED if entry.get(each)):
            raise self._cannot(key, _UNSUPPORTED[key])
        table = {
            ours: self._value(entry[theirs]) for theirs, ours in _KEYS.items() if entry.get(theirs)
        }
        # Cursor names no type, and goes by the address.
        if kind == "sse" or ("type" not in entry and str(table.get("url")).endswith("/sse")):
            table["sse"] = True
        return table

    def _value(self, value: object) -> object:
        match value:
            case str():
                return _REFERENCE.sub(lambda found: self._variable(found[1]), value)
            case list():
                return [self._value(each) for each in value]
            case dict():
                return {key: self._value(each) for key, each in value.items() if each is not None}
        return str(value).lower()  # VS Code takes numbers and flags under env

    def _variable(self, name: str) -> str:
        """Its value, or a reference to the environment, which is expanded as the server starts."""
        fixed = {
            **dict.fromkeys(("workspaceFolder", "workspaceRoot", "cwd"), self.checkout),
            **dict.fromkeys(("pathSeparator", "/"), "/"),
            "workspaceFolderBasename": self.checkout.name,
            "userHome": Path.home(),
            "CLAUDE_PROJECT_DIR": self.checkout,
            "CLAUDE_PLUGIN_ROOT": self.file.parent,
        }
        if value := fixed.get(name.partition(":-")[0]):
            return str(value)
        if found := re.fullmatch(r"(?:env:)?(\w+(?::-.*)?)", name):
            return f"${{{found[1]}}}"
        if name.startswith("input:"):
            variable = re.sub(r"\W", "_", key := name.removeprefix("input:"), flags=re.A).upper()
            default = self.inputs.get(key, {}).get("default")
            return f"${{{variable}}}" if default is None else f"${{{variable}:-{default}}}"
        raise self._cannot(f"${{{name}}}", "Use a variable of the environment")

    def _cannot(self, what: str, instead: str) -> InvalidInput:
        return InvalidInput(
            f"{self.file}: the server {self.name!r} has {what}, which fleet cannot honour.",
            f"{instead}, in a table [mcp.{self.name}] in fleet.toml. "
            "Or set enabled = false there, to turn it off.",
        )
