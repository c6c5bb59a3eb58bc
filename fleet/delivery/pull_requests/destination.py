"""Where one base's pull requests go. Each is pushed and opened here, for one card or several."""

from collections.abc import AsyncIterator, Iterable, Sequence
from contextlib import asynccontextmanager
from dataclasses import dataclass

from filelock import AsyncFileLock

from board.cards import Card
from board.errors import EnvironmentProblem
from fleet.delivery.forges import Forge, ForgeRequest, Opener
from fleet.delivery.forges.gitea import Gitea
from fleet.delivery.forges.github import GitHub
from fleet.delivery.forges.gitlab import GitLab
from fleet.delivery.forges.http import Http
from fleet.delivery.forges.location import Location
from fleet.delivery.pull_requests import description
from fleet.git.remote import PushDeclined
from fleet.merge.stack import Stack
from fleet.reports.pull_request import describe, how_tested
from fleet.runner.landing_parts import LandingParts
from mcp_servers.redaction import Redactor

_FORGES: dict[str, type[GitHub | GitLab | Gitea]] = {
    "github": GitHub,
    "gitlab": GitLab,
    "gitea": Gitea,
}


class ForcePushDeclined(PushDeclined):
    """The push would have dropped commits, which many repositories forbid."""


@asynccontextmanager
async def one_at_a_time(parts: LandingParts) -> AsyncIterator[None]:
    """Held by whichever process is changing pull requests."""
    async with AsyncFileLock(parts.project.board_folder / "forge.lock", run_in_executor=False):
        yield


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


def no_login(location: Location) -> EnvironmentProblem:
    host = location.repository.host if location.repository else location.remote.name
    return EnvironmentProblem(
        f"Fleet has no login for a forge at {host}.",
        "Run `gh auth login` or `glab auth login`, or set kind and token_env under "
        "[forge] in fleet.toml. If the remote does not tell, set url and repository.",
    )


@dataclass
class Destination:
    parts: LandingParts
    stack: Stack
    location: Location
    forge: Opener
    # Whom the forge takes the user for.
    me: str

    def __post_init__(self) -> None:
        self.store, self.repository = self.parts.store, self.parts.project.repository

    async def push(self, cards: Iterable[Card], tip: str, branch: str, theirs: str | None) -> None:
        """Push the cards' commit, unless the remote's branch has moved from `theirs`."""
        try:
            await self.location.remote.push(tip, branch, replacing=theirs)
        except PushDeclined as error:
            if theirs and not await self.repository.contains(tip, theirs):
                raise ForcePushDeclined(error.cause, error.fix) from None
            raise
        # A fresh clone looks for a plan's cards, and for proof that no person pushed the others.
        if any(card.planned or card.landing.needs_approval for card in cards):
            await self.location.remote.note_offer(tip)

    async def propose(
        self,
        cards: Sequence[Card],
        branch: str,
        target: str,
        request: ForgeRequest | None,
        closes: int | None = None,
    ) -> ForgeRequest:
        """Open a pull request for the cards, or update `request` if they have one."""
        if request:
            before = await self.forge.description(request)
        else:
            before = await description.template_at(self.repository, await self.stack.base.tip())
        checks = [*self.parts.config.merge_checks, *(c for card in cards for c in card.spec.verify)]
        body = description.with_part(
            before, "tests", how_tested([*map(self.parts.redactor.redact, checks)])
        )
        title, summary = describe(cards, closes, description.others_length(body, "summary"))
        body = description.with_part(body, "summary", summary)
        if not request:
            return await self.forge.create(branch, target, title, body)
        if body != before:
            await self.forge.describe(request, body)
        return request
