"""A repository's open board: what every operation of the API starts from."""

import asyncio
import logging
from collections.abc import AsyncGenerator, AsyncIterator, Callable
from contextlib import AsyncExitStack, asynccontextmanager, nullcontext, suppress
from contextvars import ContextVar
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING, Self

from board.cards import IN_FLIGHT, Card, Cards, Spec
from board.delivery import all_needing_approval
from board.errors import EnvironmentProblem, FleetError
from board.events import CardRemoved, Event
from board.groups import members
from board.store import Store
from board.store.facts import NEEDS_UPGRADE, Fact
from fleet.api import links
from fleet.api.bases import default_base
from fleet.formatting import escape_controls
from fleet.git.base import DETACHED, checked_out_branch
from fleet.merge import pushed_work
from fleet.os_errors import translated_os_errors
from fleet.project import Project
from fleet.views import CardView, views

if TYPE_CHECKING:
    from fleet.config.schema import Config
    from fleet.runner.landing_parts import LandingParts

_PAGE = 1000
_REBUILT_LATER = "The card has left the stack. The next `fleet run` or `fleet deliver` rebuilds it."

# Called before a checkout's config is acted on. A user interface that can ask for trust sets it.
trust_check: ContextVar[Callable[[Project], None] | None] = ContextVar("trust_check", default=None)


@dataclass(frozen=True)
class OpenBoard:
    project: Project
    store: Store
    # False runs every command without the sandbox, whatever the config says.
    sandbox: bool = True
    # Held by whichever task of this process may be holding the runner's lock, other than a run.
    moving_branches: asyncio.Lock = field(default_factory=asyncio.Lock)
    # The folder in the checkout where it was opened. A relative DIR:ID starts there.
    folder: Path = Path()

    @classmethod
    @asynccontextmanager
    async def open(
        cls, start: str | Path | None = None, *, sandbox: bool = True
    ) -> AsyncIterator[Self]:
        with translated_os_errors():
            folder = Path(start or "").absolute()
            project = await Project.find(folder)
            async with Store.open(project.board_folder) as store:
                if await store.get_fact(Fact.SETTING, NEEDS_UPGRADE):
                    from fleet.merge.upgrade import upgrade  # slow to load

                    await upgrade(project, store)
                yield cls(project, store, sandbox, folder=folder)

    def with_sandbox(self, sandbox: bool) -> Self:
        """The same board, for one call that may turn the sandbox off."""
        return replace(self, sandbox=self.sandbox and sandbox)

    @asynccontextmanager
    async def parts(self, config: "Config | None" = None) -> AsyncIterator["LandingParts"]:
        """The stacks and workspaces, for an operation that moves no branch. It takes no lock."""
        from fleet.runner.landing_parts import LandingParts  # slow to load

        async with LandingParts.open(self.project, self.store, config or self.config()) as parts:
            yield parts

    @asynccontextmanager
    async def stacks(
        self, config: "Config | None" = None, *, beside_a_run: bool = False
    ) -> AsyncIterator["LandingParts"]:
        """The same parts under the runner's lock, with any crash cleaned up.

        If another process or a run has the lock, this refuses. With `beside_a_run` it goes on
        without the lock, and `moves_stacks` is then false.
        """
        config = config or self.config()
        async with self.rebuilding_after(config), self._locked(config, beside_a_run) as parts:
            yield parts

    @asynccontextmanager
    async def rebuilding_after(self, config: "Config") -> AsyncIterator[None]:
        """Goes around each holder of the runner's lock, to whom `fleet undo` leaves its rebuild.

        It looks once the lock is free, so a later `undo` gets the lock itself. An interrupted
        command ends at once, and leaves the rebuild to the next.
        """
        try:
            yield
        except FleetError:
            with suppress(FleetError):  # the first error says more
                await self.rebuild_stacks(config)
            raise
        try:
            await self.rebuild_stacks(config)
        except FleetError as error:  # the command itself has succeeded
            logging.getLogger("fleet").warning(escape_controls(str(error)))

    async def rebuild_stacks(self, config: "Config") -> None:
        """Rebuild the branches without the cards that have left, unless the lock is in use."""
        from fleet.merge.withdraw import is_rebuild_due

        dealt_with = 0
        while (withdrawals := await self.store.count_facts(Fact.WITHDRAWN)) != dealt_with:
            if not await is_rebuild_due(self.store, self.project.repository):
                return
            try:
                async with self._locked(config, beside_a_run=True) as parts:
                    if not parts.moves_stacks:
                        return
                    await parts.stacks.refresh_stale()
            except EnvironmentProblem as error:
                fix = f"{error.fix}\n{_REBUILT_LATER}".strip()
                raise EnvironmentProblem(error.cause, fix) from error
            dealt_with = withdrawals

    @asynccontextmanager
    async def _locked(self, config: "Config", beside_a_run: bool) -> AsyncIterator["LandingParts"]:
        from fleet.runner import lock

        has_lock = True
        async with self.moving_branches, AsyncExitStack() as held:
            try:
                held.enter_context(lock.exclusive(self.project))
            except lock.AlreadyRunning:
                if not beside_a_run:
                    raise
                has_lock = False
            parts = await held.enter_async_context(self.parts(config))
            parts.moves_stacks = has_lock
            if has_lock:
                await parts.recover()
            yield parts

    def config(self) -> "Config":
        """The config, for an operation that starts or sends what it names."""
        self.check_trust()
        return self.read_config()

    def check_trust(self) -> None:
        from fleet.api.trust import refuse_if_from_a_remote  # slow to load

        (trust_check.get() or refuse_if_from_a_remote)(self.project)

    def read_config(self) -> "Config":
        from fleet.config.loading import load  # building its schema would slow every `add`

        config = load(self.project.checkout)
        return config if self.sandbox else config.without_sandbox()

    def check_names(self, tier: str | None, role: str | None) -> None:
        """Raise if the config has no such model or role."""
        if tier or role:
            self.read_config().check_choice(role, tier)

    async def default_base(self) -> str:
        """The branch that cards go to unless they name another."""
        return await default_base(self.project, self.store)

    async def base_if_not_checked_out(self) -> str | None:
        """The default base, if the user is on another branch and so may expect that one."""
        base, here = await self.default_base(), checked_out_branch(self.project.checkout)
        is_here = not here or base in (here, DETACHED) or base.partition("/")[2] == here
        return None if is_here else base

    async def views_of(self, cards: Cards) -> dict[str, CardView]:
        if any(card.is_stacked for card in cards.values()):
            from fleet.config.files import reviews_after

            cards = all_needing_approval(cards) if reviews_after(self.project.checkout) else cards
        found = views(cards, await self.default_base(), is_running=self._is_running(cards))
        for record in (await pushed_work.unwanted(self.store)).values():
            if (view := found.get(record.card)) and view.card.serial == record.serial:
                reason = "; ".join(filter(None, [view.reason, pushed_work.warning(record)]))
                found[view.id] = replace(view, reason=reason)
        return found

    def _is_running(self, cards: Cards) -> bool:
        if not any(card.state in IN_FLIGHT for card in cards.values()):
            return False
        from fleet.runner import lock  # slow to load, and most boards have no card in flight

        return lock.holder(self.project) is not None

    async def current_cards(self) -> Cards:
        """The stored cards, with any news of the other repositories that they wait for."""
        return await links.current(self.project, self.store, await self.store.cards())

    async def with_links_apart(self, spec: Spec) -> Spec:
        """The spec with each DIR:ID moved from `after` to `after_elsewhere`."""
        return await links.separated(self.store, spec, self.folder)

    async def cards(self, group: str | None = None) -> dict[str, CardView]:
        """Every card, or those of one group, by its id and oldest first."""
        found = await self.views_of(cards := await self.current_cards())
        return found if group is None else {c.id: found[c.id] for c in members(cards, group)}

    async def card(self, card_id: str) -> CardView:
        card = await self.store.card(card_id)
        return (await self.cards())[card.id]

    async def card_ids(self) -> list[str]:
        return await self.store.ids()

    async def history(self, card: Card, after: int = 0) -> list[Event]:
        """The card's events whose ids are above `after`."""
        return await self.store.history(card, after)

    async def theme(self) -> str | None:
        """The terminal board's colour theme."""
        theme: str | None = await self.store.get_fact(Fact.SETTING, "theme")
        return theme

    async def set_theme(self, name: str) -> None:
        async with self.store.write() as tx:
            await tx.set_fact(Fact.SETTING, "theme", name)

    async def events(
        self, card_id: str | None = None, *, follow: bool = False
    ) -> AsyncGenerator[Event, None]:
        """What has happened so far to one card, or on the whole board.

        With `follow`, it then waits for more. That ends only if the card is removed.
        """
        from board.store.watching import watching_others  # slow to load

        card, seen = None if card_id is None else await self.store.card(card_id), 0
        async with watching_others(self.store) if follow else nullcontext() as changed:
            while True:
                page = await (
                    self.store.history(card, seen) if card else self.store.events(seen, _PAGE)
                )
                for event in page:
                    yield event
                    if card and isinstance(event, CardRemoved):
                        return
                if page:
                    seen = page[-1].id
                elif changed:
                    await changed.wait()
                    changed.clear()
                else:
                    return
