"""Loads the config. fleet.toml overrides the user's file, and the environment overrides both."""

import json
import os
import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import platformdirs
from pydantic import ValidationError

from board.errors import InvalidInput
from board.pasted_text import parse_pasted
from board.toml_limits import check_toml_limits
from fleet.config import error_messages
from fleet.config.normalising import FloatWithText, normalised
from fleet.config.schema import DEFAULT_MODEL, Config
from fleet.text_files import read_text

FILE_NAME = "fleet.toml"
MAX_CHARS = 1_000_000
MAX_DEPTH = 50

_Table = dict[str, Any]
_OVERRIDES = {"FLEET_BASE_URL": "base_url", "FLEET_MODEL": "model"}
# A project may add to the user's own prohibitions, but not lift them.
_ADDITIVE = ("deny", "ask")


def load(checkout: Path | None) -> Config:
    """With no checkout, it holds only the user's own settings."""
    paths = [platformdirs.user_config_path("fleet") / "config.toml"]
    paths += [checkout / FILE_NAME] if checkout else []
    layers = {str(path): _read_toml(path) for path in paths if path.exists()} | _environment()
    config = _validated(layers)
    if not checkout:
        return config
    if config.hub.mcp_json:
        path = checkout / ".mcp.json"
        config = _validated({str(path): _read_mcp_json(path, skip=config.mcp), **layers})
    config.check_references()
    return config


def _validated(layers: Mapping[str, _Table]) -> Config:
    merged: _Table = {"models": {DEFAULT_MODEL: {}}}
    for layer in layers.values():
        merged = _merge(merged, layer)
    try:
        return Config.model_validate(merged)
    except ValidationError as error:
        raise error_messages.explain(error, layers) from None


def _merge(under: _Table, over: _Table) -> _Table:
    merged = {**under, **over}
    for key in under.keys() & over.keys():
        if isinstance(under[key], dict) and isinstance(over[key], dict):
            merged[key] = _merge(under[key], over[key])
        elif key in _ADDITIVE:
            merged[key] = [*_as_list(under[key]), *_as_list(over[key])]
    return merged


def _as_list(value: object) -> list[object]:
    return value if isinstance(value, list) else [value]


def _environment() -> dict[str, _Table]:
    given = {name: (key, os.environ.get(name)) for name, key in _OVERRIDES.items()}
    if os.environ.get("FLEET_API_KEY"):
        given["FLEET_API_KEY"] = ("api_key_env", "FLEET_API_KEY")
    return {
        name: {"models": {DEFAULT_MODEL: {key: value}}}
        for name, (key, value) in given.items()
        if value
    }


def _parse(text: str) -> _Table:
    check_toml_limits(text, MAX_DEPTH)
    return normalised(tomllib.loads(text, parse_float=FloatWithText), Config)


def _read(path: Path) -> str:
    # Reading a named pipe would wait for ever. /dev/null is a usual way to have no config.
    if path.is_dir() or path.is_fifo():
        raise InvalidInput(f"{path} is not a file.", "Remove it, or put a text file in its place.")
    if len(text := read_text(path)) > MAX_CHARS:
        raise InvalidInput(
            f"{path} is over {MAX_CHARS // 10**6} MB.", "Check that it is the right file."
        )
    return text


def _read_toml(path: Path) -> _Table:
    text = _read(path)
    try:
        return parse_pasted(text, _parse, tomllib.TOMLDecodeError)
    except InvalidInput as error:
        raise InvalidInput(f"{path}: {error.cause}", error.fix) from None
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise InvalidInput(
            f"{path} is not valid TOML: {error}.",
            'Fix that line. Text takes straight quotes, as in verify = ["pytest -q"].',
        ) from None


def _read_mcp_json(path: Path, skip: Mapping[str, object]) -> _Table:
    try:
        servers = json.loads(_read(path))["mcpServers"]
        wanted = {name: dict(server) for name, server in servers.items() if name not in skip}
    except (ValueError, KeyError, TypeError, AttributeError, RecursionError) as error:
        raise InvalidInput(
            f"{path} cannot be read as a list of MCP servers ({type(error).__name__}: {error}).",
            'It must be JSON of the form {"mcpServers": {"NAME": {"command": "…"}}}.',
        ) from None
    for name, server in wanted.items():
        if server.get("type") == "sse":
            raise InvalidInput(
                f"{path}: the server {name!r} uses the old SSE transport.",
                f"Give its streamable HTTP address under [mcp.{name}] in {FILE_NAME}.",
            )
    # The file's other keys are meant for other clients.
    keys = ("command", "args", "env", "url", "headers")
    enabled = {name: server for name, server in wanted.items() if not server.get("disabled")}
    return {
        "mcp": {
            name: {k: server[k] for k in keys if k in server} for name, server in enabled.items()
        }
    }
