"""What the steps of one sync share, for one base and its forge."""

from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager, contextmanager
from dataclasses import dataclass, field, replace
from typing import Any, Self

from board.cards import Card, Work
from board.errors import EnvironmentProblem, FleetError, Outage
from board.events import CardAdded, CardMoved, Event, Notice, RequestChanged
from board.store import Transaction
from fleet.delivery.forges import Forge, ForgeComment, ForgeRequest
from fleet.delivery.forges.location import Location
from fleet.delivery.pull_requests.destination import Destination, connect, no_login
from fleet.git import request_branch
from fleet.git.base import DETACHED
from fleet.git.own_work import landed_work
from fleet.merge.stack import Stack
from fleet.runner.landing_parts import LandingParts
from fleet.views.event_text import headline

_REPORTED = (RequestChanged, CardMoved, CardAdded, Notice)


@dataclass
class Synced:
    """What a sync did, and what it left."""

    events: list[Event] = field(default_factory=list)
    # Why a card's request is not open or not up to date, by its id. The first kind is no fault.
    waiting: dict[str, str] = field(default_factory=dict)
    failed: dict[str, str] = field(default_factory=dict)
    # Whether cards are ready for a run.
    has_work: bool = False

    @property
    def lines(self) -> list[str]:
        told = ((each.card, headline(each)) for each in self.events if isinstance(each, _REPORTED))
        return [f"{card}: {line}" if card else line for card, line in told if line]


@dataclass
class Session(Destination):
    forge: Forge
    report: Synced
    # The open requests that this sync has seen, by their numbers.
    requests: dict[int, ForgeRequest] = field(default_factory=dict)
    _tips: dict[str, str] | None = None
    _target_tip: str | None = None
    _writers: dict[str, bool] = field(default_factory=dict)

    @classmethod
    @asynccontextmanager
    async def open(cls, parts: LandingParts, stack: Stack, report: Synced) -> AsyncIterator[Self]:
        if stack.base.name == DETACHED:
            raise EnvironmentProblem(
                "No branch is checked out, so a pull request has no target.",
                'Name it in fleet.toml: base = "origin/main".',
            )
        location = await Location.of(parts.config.forge, stack.base)
        async with connect(location, parts.redactor) as forge:
            if not forge:
                raise no_login(location)
            yield cls(parts, stack, location, forge, await forge.me(), report)

    async def cards(self) -> list[Card]:
        return list(filter(self.stack.base.is_target_of, (await self.store.cards()).values()))

    def branch_of(self, card: Card) -> str:
        return f"{request_branch.folder_of(self.me)}/{card.id}"

    async def tips(self) -> dict[str, str]:
        """The remote's branches of this login. Git tells, since a forge's API can lag behind."""
        if self._tips is None:
            self._tips = await self.location.remote.fetch_folder(request_branch.folder_of(self.me))
        return self._tips

    async def target_tip(self) -> str:
        """The base as the forge has it, without the commits that the user has not pushed."""
        if not self._target_tip:
            base = self.stack.base
            self._target_tip = await self.location.upstream.fetch_target(base.branch)
            # So that a run finds out if a card conflicts with it, and hands the card back.
            if base.remote and await self.repository.resolve(base.ref) != self._target_tip:
                await base.fetch()
        return self._target_tip

    async def is_as_pushed(self, card: Card) -> bool:
        """Whether the card is on the stack, with just the change that its branch has."""
        request = card.request
        if not (card.is_stacked and request.pushed):
            return False
        if request.matches == card.landing.commit:
            return True
        work = await landed_work(self.repository, card)
        return bool(work and await self.has_pushed(card, work))

    async def has_pushed(self, card: Card, work: Work) -> bool:
        """Whether the card's branch on the remote makes just this change."""
        pushed, repository = card.request.pushed, self.repository
        if not (pushed and await repository.resolve(pushed.head)):
            return False
        rebased = await repository.apply(work, pushed.base)
        return rebased.tree == await repository.tree_of(pushed.head)

    async def is_writer(self, login: str) -> bool:
        if login not in self._writers:
            # Every workflow of a repository comments as the same bot.
            is_me = login == self.me and not login.endswith("[bot]")
            self._writers[login] = is_me or await self.forge.may_write(login)
        return self._writers[login]

    async def may_steer(self, login: str) -> bool:
        named = login.casefold() in map(str.casefold, self.parts.config.forge.bots)
        return named or await self.is_writer(login)

    async def is_by_a_writer(self, comment: ForgeComment) -> bool:
        return comment.by_a_writer or await self.is_writer(comment.author)

    async def save(self, card: Card, news: str = "", **changes: Any) -> Card:
        async with self.store.write() as tx:
            return await update_record(tx, card, news, **changes)

    @contextmanager
    def isolating(self, name: str) -> Iterator[None]:
        """A problem with one card does not keep the others from their turn."""
        try:
            yield
        except Outage:
            raise
        except FleetError as error:
            self.report.failed[name] = self.parts.redactor.redact(str(error))


async def update_record(tx: Transaction, card: Card, news: str = "", **changes: Any) -> Card:
    """Change the card's request, whatever has become of the card since it was read."""
    card = await tx.card(card.id)
    card = await tx.update(card, request=replace(card.request, **changes))
    if news:
        await tx.record(RequestChanged(card.request.url or "", news, card=card.id))
    return card
