"""Loads the config. fleet.toml overrides the user's file, and the environment overrides both."""

import os
import tomllib
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from board.errors import InvalidInput
from board.pasted_text import parse_pasted
from board.toml_limits import check_toml_limits
from fleet.config import error_messages
from fleet.config.files import config_files
from fleet.config.normalising import FloatWithText, normalised
from fleet.config.schema import DEFAULT_MODEL, Config
from fleet.text_files import read_text

MAX_CHARS = 1_000_000
MAX_DEPTH = 50

_Table = dict[str, Any]
_OVERRIDES = {
    "FLEET_BASE_URL": ("models", DEFAULT_MODEL, "base_url"),
    "FLEET_MODEL": ("models", DEFAULT_MODEL, "model"),
    "FLEET_API_KEY": ("models", DEFAULT_MODEL, "api_key_env"),
    "FLEET_FORGE_KIND": ("forge", "kind"),
    "FLEET_FORGE_URL": ("forge", "url"),
    "FLEET_FORGE_TOKEN": ("forge", "token_env"),
    "FLEET_FORGE_LABEL": ("forge", "label"),
}
# A project may add to the user's own prohibitions, but not lift them.
_ADDITIVE = ("deny", "ask", "secrets", "protect")


def load(checkout: Path | None, instead: Mapping[Path, str] = {}) -> Config:
    """With no checkout, it holds only the user's own settings.

    `instead` has texts that stand in for those of some files.
    """

    def read(path: Path) -> str:
        return instead[path] if path in instead else _read(path)

    layers = {str(path): _from_toml(path, read(path)) for path in config_files(checkout)}
    layers |= _environment()
    config = _validated(layers)
    if not checkout:
        return config
    if config.hub.mcp_files:
        config = _with_mcp_files(config, layers, checkout, read)
    config.check_references()
    return config


def _with_mcp_files(
    config: Config, layers: Mapping[str, _Table], checkout: Path, read: Callable[[Path], str]
) -> Config:
    """Of two servers with one name, the config's wins, and then that of the earlier file."""
    from fleet.config.mcp_json import servers_in

    files: dict[str, _Table] = {}
    origins: dict[str, str] = {}
    for name in config.hub.mcp_files:
        path = checkout / Path(name).expanduser()
        servers = servers_in(read(path), path, checkout, skip={*config.mcp, *origins})
        files[str(path)] = {"mcp": servers}
        origins |= dict.fromkeys(servers, name)
    config = _validated({**files, **layers})
    for name, origin in origins.items():
        config.mcp[name].note_origin(origin)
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
    layers = {}
    for name, (*sections, key) in _OVERRIDES.items():
        if value := os.environ.get(name):
            # The config holds the name of a secret's variable, and never the secret.
            layer: _Table = {key: name if key.endswith("_env") else value}
            for section in reversed(sections):
                layer = {section: layer}
            layers[name] = layer
    return layers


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


def _from_toml(path: Path, text: str) -> _Table:
    try:
        return parse_pasted(text, _parse, tomllib.TOMLDecodeError)
    except InvalidInput as error:
        raise InvalidInput(f"{path}: {error.cause}", error.fix) from None
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise InvalidInput(
            f"{path} is not valid TOML: {error}.",
            'Fix that line. Text takes straight quotes, as in verify = ["pytest -q"].',
        ) from None
