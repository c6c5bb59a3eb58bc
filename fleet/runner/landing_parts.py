"""Builds the parts that check and land work: workspaces, checks, the stacks and the merge queue.

Only commands and the run loop see this class. Each part is handed just the things that it uses.
"""

from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager
from typing import Self

from board.store import Store
from board.store.card_cache import CardCache
from board.store.facts import Fact
from fleet.config import variables
from fleet.config.schema import Config
from fleet.gates.check_runs import CheckRuns
from fleet.gates.checks import Checks
from fleet.gates.lock_files import LockFiles
from fleet.gates.result_cache import ResultCache
from fleet.gates.review_rules import ReviewRules
from fleet.gates.turns import Turns
from fleet.gates.verification import Verifier
from fleet.git.base import DETACHED, Base, checked_out_branch
from fleet.git.integration import recorded_base
from fleet.merge.build import Builder
from fleet.merge.candidates import Candidates
from fleet.merge.fresh_clone import EarlierClones
from fleet.merge.lookahead import Lookahead
from fleet.merge.message import Messages
from fleet.merge.queue import MergeQueue
from fleet.merge.rules_watch import RulesWatch
from fleet.merge.stack import Stack
from fleet.merge.stacks import Stacks
from fleet.merge.unowned_commits import ConflictCards
from fleet.notices import Notices
from fleet.project import Project
from fleet.runner.recovery import recover
from fleet.workspaces import Workspaces
from fleet.workspaces.lazy import LazyWorkspaces
from mcp_servers.hub.output_store import OutputStore
from mcp_servers.redaction import Redactor


class LandingParts:
    def __init__(
        self, project: Project, store: Store, config: Config, base: Base, exits: AsyncExitStack
    ) -> None:
        self.project, self.store, self.config, self.base = project, store, config, base
        self.exits = exits
        # Whether this operation holds the runner's lock for itself, and so rebuilds the stacks.
        self.moves_stacks = False
        # The id of the board's last event before this operation.
        self.since = 0
        repository = project.repository
        self.cards = CardCache(store)
        self.redactor = Redactor(variables.secrets(config))
        self.notices = Notices(store, self.redactor)
        self.workspaces = LazyWorkspaces(self._start_workspaces)
        self.outputs = outputs = OutputStore(project.outputs)
        cache = ResultCache(project.board_folder / "results", config.setup)
        runs = CheckRuns(config, store, self.redactor, outputs)
        turns = Turns(config.checks_at_once, store.wake_listeners)
        self.checks = Checks(config, store, repository, self.workspaces, cache, runs, turns)
        self.conflict_cards = ConflictCards(store, self.notices)
        self.builder = Builder(config, repository, store, self.checks, LockFiles(self.checks))
        self.stacks = Stacks(store, base, self._new_stack)
        self.earlier_clones = EarlierClones(config, store, self.stacks, self.notices)
        messages = Messages(repository, config.commit, config.reviews_after)
        rules = ReviewRules(config.workspace.protect, self.redactor)
        self.verifier = Verifier(config, repository, self.checks, rules)
        candidates = Candidates(project, store, self.verifier, messages)
        self.lookahead = Lookahead(self.cards, self.stacks, self.builder)
        self.rules_watch = RulesWatch(repository, self.cards, self.redactor)
        self.queue = MergeQueue(
            config,
            store,
            self.cards,
            self.stacks,
            candidates,
            self.builder,
            self.lookahead,
            self.rules_watch,
        )

    @classmethod
    @asynccontextmanager
    async def open(cls, project: Project, store: Store, config: Config) -> AsyncIterator[Self]:
        name = config.base or await store.get_fact(Fact.SETTING, "base")
        name = (
            name or await recorded_base(project.repository) or checked_out_branch(project.checkout)
        )
        base = await Base.named(project.repository, name or DETACHED)
        async with AsyncExitStack() as exits:
            parts = cls(project, store, config, base, exits)
            parts.since = await store.last_event_id()
            yield parts

    async def recover(self) -> None:
        await recover(self.project, self.store, self.stacks, self.notices)

    async def latest_commit(self) -> str:
        """The integration branch's tip, or the base's if the base has moved on since."""
        repository = self.project.repository
        base, landed = (
            await self.base.tip(),
            await repository.resolve(self.stacks.default.branch.last),
        )
        return landed if landed and await repository.contains(landed, base) else base

    def _new_stack(self, base: Base) -> Stack:
        return Stack(self.config, self.store, base, self.builder, self.conflict_cards, self.notices)

    async def _start_workspaces(self) -> Workspaces:
        from fleet.workspaces.factory import workspaces_for  # slow to load

        return await self.exits.enter_async_context(
            workspaces_for(
                self.project,
                self.config,
                self.base,
                self.stacks.base_refs,
                self.redactor,
                self.notices.post,
            )
        )
