"""The branch and the pull request that a whole stack goes to. Neither is ever another person's."""

from collections.abc import Collection
from dataclasses import dataclass
from typing import Self

from board.cards import RequestState
from board.errors import FleetError
from fleet.delivery.forges import Forge, Request, without_api
from fleet.delivery.forges.location import Location
from fleet.delivery.forges.without_api import Proposal
from fleet.git import request_branch
from fleet.git.base import DETACHED
from fleet.git.delivered import undelivered
from fleet.git.repository import Commit
from fleet.merge.stack import Stack


@dataclass(frozen=True)
class Destination:
    stack: Stack
    location: Location
    forge: Forge | None
    # The forge's login, or else the start of the user's email address.
    me: str

    @classmethod
    async def of(cls, stack: Stack, location: Location, forge: Forge | None) -> Self:
        email = await stack.base.repository.own_email()
        return cls(stack, location, forge, await forge.me() if forge else email.partition("@")[0])

    async def branch(self, ours: Collection[object]) -> str:
        """The stack's own name, unless someone else is using that. `ours` has our identities."""
        usual = self.stack.branch.name
        personal = request_branch.personal(usual, self.me)
        if await self._pending_cards(personal):
            return personal
        if request := await self._open_request(usual):
            return usual if request.author == self.me else personal
        email, pending = (
            await self.stack.base.repository.own_email(),
            await self._pending_cards(usual),
        )
        is_ours = not pending or any(c.identity in ours or c.email == email for c in pending)
        return usual if is_ours else personal

    async def propose(self, branch: str, title: str, body: str) -> Proposal:
        """Open or update the request."""
        base = self.stack.base
        target = None if base.name == DETACHED else base.branch
        if not (self.forge and target):
            return await without_api.propose(self.location, branch, target, title, body)
        try:
            if not (request := await self._open_request(branch)):
                request = await self.forge.create(branch, target, title, body)
                return Proposal(f"Opened {request.url}", request.url)
            if request.author != self.me:
                return Proposal(f"{request.url} is left as {request.author} wrote it.", request.url)
            await self.forge.update(request, request.target, None, body)
            return Proposal(f"Updated {request.url}", request.url)
        except FleetError as error:
            return Proposal(f"The pull request was not opened or updated. {error}", has_failed=True)

    async def _open_request(self, branch: str) -> Request | None:
        found = await self.forge.find(branch) if self.forge else None
        return found if found and found.state is RequestState.OPEN else None

    async def _pending_cards(self, branch: str) -> list[Commit]:
        base, tip = self.stack.base, await self.location.remote.fetch(branch)
        pending = await undelivered(base.repository, tip, await base.tip()) if tip else []
        return [commit for commit in pending if commit.cards]
