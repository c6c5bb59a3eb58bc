"""Tells from the config and the remotes which forge a base's pull requests go to."""

import asyncio
import os
import re
import subprocess
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Self
from urllib.parse import urlsplit

from board.errors import EnvironmentProblem
from fleet.config import variables
from fleet.config.schema import ForgeKind, ForgeSettings
from fleet.git.base import Base
from fleet.git.remote import Remote

_ADDRESS = re.compile(
    r"(?:(?P<scheme>https?)://(?:[^/]*@)?(?P<web>[^/]+)/|ssh://(?:[^/]*@)?(?P<ssh>[^/:]+)(?::\d+)?/"
    r"|(?:[^/@]+@)?(?P<scp>[^/:]+):(?!//)/?)(?P<path>.+?)(?:\.git)?/?"
)
_KINDS: dict[str, ForgeKind] = {
    "github": "github",
    "gitlab": "gitlab",
    "gitea": "gitea",
    "forgejo": "gitea",
    "codeberg": "gitea",
}
_LOGIN_SECONDS = 20


@dataclass(frozen=True, slots=True)
class Address:
    """A repository on the web."""

    site: str
    path: str

    @classmethod
    def of(cls, remote_url: str) -> Self | None:
        """None for a folder. It never includes the URL's login."""
        if not (found := _ADDRESS.fullmatch(remote_url)):
            return None
        host = found["web"] or (found["ssh"] or found["scp"]).removeprefix("ssh.")
        return cls(f"{found['scheme'] or 'https'}://{host}", found["path"])

    @property
    def host(self) -> str:
        return urlsplit(self.site).netloc

    @property
    def owner(self) -> str:
        return self.path.rpartition("/")[0]


@dataclass(frozen=True)
class Location:
    settings: ForgeSettings
    # Where fleet's branches are pushed, and where the base is fetched from.
    remote: Remote
    upstream: Remote
    # The repository that takes the requests, and the one with their branches if that is a fork.
    repository: Address | None
    fork: Address | None

    @classmethod
    async def of(cls, settings: ForgeSettings, base: Base) -> Self:
        upstream, remote = await Remote.both(base)
        ours, tracked = [_address(each.url, settings) for each in (remote, upstream)]
        site = settings.url or (tracked and tracked.site)
        path = settings.repository or (tracked and tracked.path)
        if not (site and path):
            return cls(settings, remote, upstream, None, None)
        if tracked and tracked.path.casefold() != path.casefold():
            before, _, after = upstream.url.rpartition(tracked.path)
            upstream = replace(upstream, name=before + path + after)
        is_fork = ours and ours.path.casefold() != path.casefold()
        return cls(settings, remote, upstream, Address(site, path), ours if is_fork else None)

    async def login(self) -> tuple[ForgeKind, str] | None:
        """The kind of forge and a token for it, if both can be found."""
        if not self.repository:
            return None
        host, settings = self.repository.host, self.settings
        kind = settings.kind or next((_KINDS[word] for word in _KINDS if word in host), None)
        if settings.token_env:
            if not kind:
                raise EnvironmentProblem(
                    f"Fleet cannot tell what kind of forge {host} is.",
                    'Set kind under [forge] to "github", "gitlab" or "gitea".',
                )
            return kind, variables.api_key(settings.token_env, "[forge]")
        # Only `gh` can vouch for a host of no known kind. `glab` gives one token for any host.
        token = await asyncio.to_thread(_usual_token, kind or "github", host, bool(kind))
        return (kind or "github", token) if token else None


def _address(remote_url: str, settings: ForgeSettings) -> Address | None:
    """The repository's address, less any path under which the forge itself is served."""
    if address := Address.of(remote_url):
        root = urlsplit(settings.url or "").path.strip("/")
        return replace(address, path=address.path.removeprefix(f"{root}/"))
    return None


def _usual_token(kind: ForgeKind, host: str, is_sure: bool) -> str:
    env = os.environ.get
    match kind:
        case "github":
            given = host == "github.com" and (env("GH_TOKEN") or env("GITHUB_TOKEN"))
            asked = is_sure and _output("gh", "auth", "token", "--hostname", host)
            # Before 2.17 `gh` had only the last command. It gives no token of another host.
            token = given or asked or _output("gh", "config", "get", "-h", host, "oauth_token")
        case "gitlab":
            token = env("GITLAB_TOKEN") or _output("glab", "config", "get", "token", "--host", host)
        case "gitea":
            token = env("GITEA_TOKEN") or env("FORGEJO_TOKEN") or ""
    return token.strip() if re.fullmatch(r"[\w.~+/=-]+", token.strip(), re.ASCII) else ""


def _output(*argv: str) -> str:
    with suppress(OSError, subprocess.SubprocessError):
        return subprocess.check_output(
            argv,
            stdin=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            timeout=_LOGIN_SECONDS,
            errors="replace",
        )
    return ""
