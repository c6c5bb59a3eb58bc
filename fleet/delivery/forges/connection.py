"""Opens the right `Forge` for a location."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from fleet.delivery.forges import Forge
from fleet.delivery.forges.gitea import Gitea
from fleet.delivery.forges.github import GitHub
from fleet.delivery.forges.gitlab import GitLab
from fleet.delivery.forges.http import Http
from fleet.delivery.forges.location import Location
from mcp_servers.redaction import Redactor

_FORGES: dict[str, type[GitHub | GitLab | Gitea]] = {
    "github": GitHub,
    "gitlab": GitLab,
    "gitea": Gitea,
}


@asynccontextmanager
async def connect(location: Location, redactor: Redactor) -> AsyncIterator[Forge | None]:
    """Gives None if there is no forge, or no login for it."""
    if not (location.repository and (login := await location.login())):
        yield None
        return
    kind, token = login
    redactor.learn([("forge-token", token)])
    forge = _FORGES[kind]
    async with Http.open(forge.api_of(location.repository), token) as http:
        yield forge(http, location.repository, location.fork)
