"""OAuth for remote MCP servers. The SDK does the protocol, and keeps the tokens in FLEET_HOME."""

import hashlib
import re
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

import httpx2
from mcp.client.oauth import (
    Challenge,
    ClientCredentialsAuth,
    FileOAuthStore,
    OAuthApp,
    OAuthError,
    RegisteredClient,
    ServerSettings,
    UserAuth,
    authorize_in_browser,
)

from board.errors import InvalidInput
from fleet.config import variables
from fleet.config.schema import McpServer, OAuthSettings
from fleet.project import fleet_home

_CLIENT_NAME = "fleet"
# Part of the key under which tokens are stored.
_USER = "local"
_SCOPE = re.compile(r"[!#-\[\]-~]+")  # RFC 6749, section 3.3


async def auth_for(server: McpServer, url: str, wanted_by: str) -> httpx2.Auth | None:
    """For a run, which must never open a browser. None if there is no login to use."""
    if (oauth := server.oauth) and oauth.grant == "client_credentials":
        assert oauth.issuer and oauth.client_id and oauth.client_secret_env
        return ClientCredentialsAuth(
            url,
            issuer=oauth.issuer,
            client_id=oauth.client_id,
            client_secret=variables.require(oauth.client_secret_env, wanted_by),
            scopes=oauth.scopes,
        )
    if "authorization" in map(str.lower, server.headers) or not _folder().exists():
        return None
    login = login_to(server, url, wanted_by)
    return None if (await login.status()).state == "not_authorized" else login


def login_to(server: McpServer, url: str, wanted_by: str) -> UserAuth:
    oauth = server.oauth or OAuthSettings()
    try:
        app = OAuthApp(
            _CLIENT_NAME,
            store=FileOAuthStore(_made_folder(), encryption_key=None),
            client_metadata_url=oauth.client_metadata_url,
            server_settings={url: _settings(oauth, wanted_by)},
        )
        return app.auth(url, user_id=_USER)
    except ValueError as error:
        raise InvalidInput(f"{wanted_by} cannot log in: {error}.", "Correct it there.") from error


async def log_in(login: UserAuth) -> None:
    """Open a browser. The login also asks for the scopes that tools have missed since the last."""
    url = login.server_url
    asked = {"error": "insufficient_scope", "scope": " ".join(wanted := _wanted_scopes(url))}
    try:
        await authorize_in_browser(
            login, Challenge(server_url=url, params=asked) if wanted else None
        )
    except OAuthError as error:
        if error.error_code:  # a scope that is refused must not fail every later login
            _scopes_file(url).unlink(missing_ok=True)
        raise
    _scopes_file(url).unlink(missing_ok=True)


async def log_out(login: UserAuth) -> bool:
    _scopes_file(login.server_url).unlink(missing_ok=True)
    return await login.delete_tokens()


def want_scopes(url: str, scopes: Sequence[str]) -> None:
    """Keep these for the next login. The SDK does not."""
    wanted = {*_wanted_scopes(url), *filter(_SCOPE.fullmatch, scopes)}
    with suppress(OSError):  # the tool will ask for them again
        _made_folder()
        _scopes_file(url).write_text(" ".join(sorted(wanted)))


def _wanted_scopes(url: str) -> list[str]:
    with suppress(FileNotFoundError):
        return _scopes_file(url).read_text().split()
    return []


def _scopes_file(url: str) -> Path:
    return _folder() / f"{hashlib.sha256(url.encode()).hexdigest()}.scopes"


def _settings(oauth: OAuthSettings, wanted_by: str) -> ServerSettings:
    client = None
    if oauth.issuer and oauth.client_id:
        secret = oauth.client_secret_env and variables.require(oauth.client_secret_env, wanted_by)
        client = RegisteredClient(
            issuer=oauth.issuer, client_id=oauth.client_id, client_secret=secret
        )
    return ServerSettings(
        client=client,
        scopes=oauth.scopes or None,
        redirect_uri=oauth.redirect_uri,
        allow_fixed_redirect_uri=bool(oauth.redirect_uri),
    )


def _folder() -> Path:
    """Every sandbox hides FLEET_HOME."""
    return fleet_home() / "logins"


def _made_folder() -> Path:
    _folder().mkdir(parents=True, exist_ok=True, mode=0o700)
    return _folder()
