"""Environment variables that the config names: `${VAR}`, `${VAR:-default}` and API keys."""

import os
import re
from collections.abc import Iterable, Mapping

from board.errors import EnvironmentProblem
from fleet.config.fields import is_header_value
from fleet.config.schema import Config
from mcp_servers.redaction import SECRET_NAME

_REFERENCE = re.compile(r"\$\{(\w+)(?::-([^}]*))?\}")
_COLLECTOR_HEADERS = re.compile(r"OTEL_\w+_HEADERS")
_SHORTEST_TOKEN = 8


def require(name: str, wanted_by: str) -> str:
    if value := os.environ.get(name):
        return value
    raise EnvironmentProblem(
        f"{wanted_by} needs the variable {name}, which is not set.", f"Export {name}."
    )


def expand(text: str, wanted_by: str) -> str:
    def value(reference: re.Match[str]) -> str:
        name, default = reference.groups()
        return require(name, wanted_by) if default is None else os.environ.get(name) or default

    return _REFERENCE.sub(value, text)


def expand_values(table: Mapping[str, str], wanted_by: str) -> dict[str, str]:
    return {key: expand(text, wanted_by) for key, text in table.items()}


def expand_headers(table: Mapping[str, str], wanted_by: str) -> dict[str, str]:
    return {
        name: _header_value(text, f"The header {name} of {wanted_by}")
        for name, text in expand_values(table, wanted_by).items()
    }


def api_key(name: str, wanted_by: str) -> str:
    return _header_value(require(name, wanted_by), f"The API key in {name}")


def _header_value(text: str, what: str) -> str:
    if not is_header_value(value := text.strip()):
        # The value is left out, since it may be a secret.
        raise EnvironmentProblem(
            f"{what} holds a line break or a character beyond ASCII.",
            "Set its variable again. Pasted text can bring invisible characters with it.",
        )
    return value


def secrets(config: Config) -> dict[str, str]:
    """The secrets that the config names, by their variables."""
    models, servers = config.models.values(), config.mcp.values()
    tables = [
        *(m.headers for m in models),
        *(s.headers for s in servers),
        *(s.env for s in servers),
        *(role.env for role in config.agents.values()),
    ]
    handed_over = referenced(text for table in tables for text in table.values())
    handed_over |= referenced(config.notify.urls)
    elsewhere = referenced(text for s in servers for text in (s.url or "", *s.args))
    names = {
        *config.hub.secrets,
        *filter(None, [config.forge.token_env]),
        *filter(None, (s.oauth.client_secret_env for s in servers if s.oauth)),
        *filter(_could_be_a_token, config.permissions.login_variables),
        *(model.api_key_env for model in models if model.api_key_env),
        *filter(SECRET_NAME.search, [*handed_over, *elsewhere, *config.permissions.env]),
        *filter(_could_be_a_token, handed_over),
        *filter(_COLLECTOR_HEADERS.fullmatch, os.environ),
    }
    urls = enumerate(config.notify.urls, 1)
    written = {f"notify.urls.{n}": url for n, url in urls if not _REFERENCE.search(url)}
    return {name: os.environ[name] for name in sorted(names) if name in os.environ} | written


def referenced(texts: Iterable[str]) -> set[str]:
    return {reference[1] for text in texts for reference in _REFERENCE.finditer(text)}


def without_references(text: str) -> str:
    """The text as it would be if no variable were set."""
    return _REFERENCE.sub(lambda reference: reference[2] or "", text)


def _could_be_a_token(name: str) -> bool:
    """Servers are also given paths and log levels, which must not be redacted from results."""
    value = os.environ.get(name, "")
    return len(value) >= _SHORTEST_TOKEN and not os.access(value.split(os.pathsep)[0], os.F_OK)
