"""OAuth for remote MCP servers. The SDK does the protocol, and keeps the tokens in FLEET_HOME."""

from pathlib import Path

import httpx2
from mcp.client.oauth import (
    BrowserAuth,
    ClientCredentialsAuth,
    FileOAuthStore,
    OAuthApp,
    RegisteredClient,
    ServerSettings,
    UserAuth,
)

from fleet.config import variables
from fleet.config.schema import McpServer
from fleet.project import fleet_home

_CLIENT_NAME = "fleet"
# The name under which `BrowserAuth` stores its tokens.
_USER = "local"


async def auth_for(server: McpServer, url: str, wanted_by: str) -> httpx2.Auth | None:
    """For a run, which must never open a browser. None if there is no login to use."""
    if (oauth := server.oauth) and oauth.grant == "client_credentials":
        secret = variables.require(str(oauth.client_secret_env), wanted_by)
        return ClientCredentialsAuth(
            url,
            issuer=oauth.issuer,
            client_id=oauth.client_id,
            client_secret=secret,
            scopes=oauth.scopes,
        )
    if "authorization" in map(str.lower, server.headers) or not _folder().exists():
        return None
    settings = _settings(server, url, wanted_by)
    auth = OAuthApp(_CLIENT_NAME, store=_store(), server_settings=settings).auth(url, user_id=_USER)
    return None if (await auth.status()).state == "not_authorized" else auth


def in_browser(server: McpServer, url: str, wanted_by: str) -> UserAuth:
    settings = _settings(server, url, wanted_by)
    return BrowserAuth(_CLIENT_NAME, store=_store(), server_settings=settings).for_server(url)


def _settings(server: McpServer, url: str, wanted_by: str) -> dict[str, ServerSettings]:
    if not (oauth := server.oauth):
        return {}
    secret = oauth.client_secret_env and variables.require(oauth.client_secret_env, wanted_by)
    settings = ServerSettings(
        client=RegisteredClient(
            issuer=oauth.issuer, client_id=oauth.client_id, client_secret=secret
        ),
        scopes=oauth.scopes or None,
        redirect_uri=oauth.redirect_uri,
        allow_fixed_redirect_uri=bool(oauth.redirect_uri),
    )
    return {url: settings}


def _folder() -> Path:
    """Every sandbox hides FLEET_HOME."""
    return fleet_home() / "logins"


def _store() -> FileOAuthStore:
    _folder().mkdir(parents=True, exist_ok=True, mode=0o700)
    return FileOAuthStore(_folder(), encryption_key=None)
