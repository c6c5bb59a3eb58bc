"""One run: checks that all is in order before any card starts, and then dispatches cards."""

import asyncio
import os
from collections import defaultdict
from collections.abc import AsyncIterator, Callable, Coroutine, Sequence
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass
from functools import partial

from board.cards import Card
from board.concurrency import alongside, cut_short, task_group
from board.errors import EnvironmentProblem
from board.events import RunStarted
from board.store.watching import listening, watching_others
from fleet.attempt.attempt import Attempt
from fleet.attempt.session import SessionParts
from fleet.config.files import FILE_NAME
from fleet.config.roles import REVIEWER
from fleet.config.schema import LARGE_MODEL, SMALL_MODEL
from fleet.formatting import listed
from fleet.gates.evidence import mutants
from fleet.git.base import DETACHED, Base, BaseMissing, checked_out_branch
from fleet.git.preflight import check_repository
from fleet.merge.broken_checks import flag_breakers
from fleet.merge.stack import BaseFails, Stack
from fleet.runner import open_files, recurring
from fleet.runner.admission import Admission
from fleet.runner.agent_parts import AgentParts
from fleet.runner.dispatch import Dispatcher
from fleet.runner.landing_parts import LandingParts
from fleet.runner.scope import Scope
from fleet.workspaces import Failure
from subagents.model import Model

_WATCHING = "Nothing is ready. Watching for cards; Ctrl-C stops the run."

Task = Callable[[LandingParts], Coroutine[None, None, None]]


@dataclass(frozen=True, slots=True)
class RunOptions:
    # Run these cards and their ancestors, or with no ids all cards.
    ids: Sequence[str] = ()
    allow_failing_base: bool = False
    watch: bool = False
    replay_model: Model | None = None


class Runner:
    def __init__(self, parts: LandingParts, options: RunOptions) -> None:
        self._parts = parts
        self._config = parts.config
        self._options = options
        self._scope = Scope(parts.cards, options.ids)
        self._agents = AgentParts.of(parts, options.replay_model)
        self._models = self._agents.models
        # The tip of each stack's base, when this run last tried to put the stack on it.
        self._followed: dict[Stack, str] = {}
        self._reported: set[str] = set()

    async def run(self, task: Task | None = None) -> str | None:
        """Returns the part of the budget that stopped the run, if any did.

        `task` runs from when the board has been recovered until the run ends.
        """
        minutes = self._config.budget.minutes
        async with watching_others(self._parts.store), cut_short(minutes and minutes * 60):
            await self._start()
            return await self._rounds_beside(task)
        return f"budget.minutes = {minutes:g}" if await self._scope.can_progress() else None

    async def _start(self) -> None:
        if not self._options.ids:
            await recurring.add_due_cards(self._parts.store)
        await self._parts.earlier_clones.adopt_work()
        names, ids = await self._connect_models(), list(self._options.ids)
        jobs, auto = self._config.agents_at_once, self._config.jobs == "auto"
        open_files.allow_for(jobs)
        started = RunStarted(os.getpid(), names, ids, jobs, auto, self._config.start_early)
        await self._parts.store.record(started)
        await self._parts.recover()

    async def _rounds_beside(self, task: Task | None) -> str | None:
        others = [task(self._parts)] if task else []
        if self._options.watch and not self._options.ids:
            others.append(recurring.keep_adding(self._parts.store))
        async with alongside(*others):
            return await self._rounds()

    async def _rounds(self) -> str | None:
        """One round, or with `--watch` another each time that there is new work."""
        while True:
            await self._round()
            spent = self._models.spending.exhausted
            if spent and (self._options.watch or await self._scope.can_progress()):
                return spent
            if not self._options.watch:
                return None
            await self._wait_for_work()
            await self._parts.earlier_clones.adopt_work()

    async def _round(self) -> None:
        """Follow the base, build the shared prefix, and dispatch until nothing can progress."""
        await self._parts.rules_watch.look()
        parts, tip = self._parts, await self._follow_bases()
        parts.cards.invalidate()  # following the base changes cards without an event for each
        if not await self._scope.with_work():
            for card in filter(mutants.is_due, (await parts.cards.fresh()).values()):
                await mutants.complete(parts.checks, card)
            return
        async with self._checking_the_start(), self._agents.toolbox(tip) as toolbox:
            sessions = await self._agents.session_parts(toolbox, tip)
            # An agent that cannot be set up stops the run here, before it fails any card.
            for role, tier in await self._scope.agent_choices():
                await sessions.agents.create(role, tier)
            await parts.notices.post(*await _unseen_by_cards(parts.base))
            async with alongside(parts.rules_watch.keep_looking()):
                await self._dispatcher(sessions).run(self._options.ids)
        for stack in await parts.stacks.for_cards(
            c for c in (await parts.cards.fresh()).values() if c.is_stacked
        ):
            with suppress(BaseMissing):
                await flag_breakers(parts.checks, stack)

    @asynccontextmanager
    async def _checking_the_start(self) -> AsyncIterator[None]:
        """Check the trees that cards start from. If that is slow, it goes on beside the block."""
        checks = self._parts.checks
        checks.start_passed.clear()
        # These checks must have their workspaces first, since agents keep theirs while they wait.
        checks.turns.proved_slow.clear()
        async with task_group() as group:
            slow = group.create_task(checks.turns.proved_slow.wait())
            checking = group.create_task(self._check_the_start())
            await asyncio.wait([slow, checking], return_when=asyncio.FIRST_COMPLETED)
            slow.cancel()
            yield

    async def _check_the_start(self) -> None:
        stacks = self._parts.stacks
        cards = [] if self._options.allow_failing_base else await self._scope.with_work()
        in_use = await stacks.for_cards(c for c in cards if not stacks.missing_base(c))
        async with task_group() as group:
            for stack in in_use:
                group.create_task(self._check_the_top(stack))
        self._parts.checks.start_passed.set()

    async def _check_the_top(self, stack: Stack) -> None:
        tip = await stack.tip()
        if failure := await self._parts.checks.first_failure(tip, self._config.merge_checks):
            on_it = "" if tip == await stack.base.tip() else " with the undelivered cards on it"
            raise failing_start(f"the base {stack.base.name}{on_it}", failure)

    def _dispatcher(self, sessions: SessionParts) -> Dispatcher:
        parts, agents, config = self._parts, sessions.agents, self._config
        admission = Admission(config, self._models, agents.external_agents, agents.prefixes)
        new_attempt = partial(Attempt, parts.project, sessions, parts.stacks.tip_for)
        return Dispatcher(parts.cards, parts.queue, admission, new_attempt, config)

    async def _wait_for_work(self) -> None:
        with listening(self._parts.store) as changed:
            if not await self._scope.can_progress():
                await self._parts.notices.post(_WATCHING)
            while True:
                await self._tend_stacks()
                if await self._scope.can_progress():
                    return
                await changed.wait()
                changed.clear()

    async def _tend_stacks(self) -> None:
        """Do the rebuilds that other commands leave to the run, since it has the runner's lock."""
        stacks, allow_failing = self._parts.stacks, self._options.allow_failing_base
        await stacks.refresh_stale()
        for stack in await stacks.in_use():
            try:
                if self._followed.get(stack) != (tip := await stack.base.tip()):
                    self._followed[stack] = tip
                    await check_repository(stack.base.repository, tip)
                    await stack.refresh(follow_base=True, allow_failing_base=allow_failing)
            except EnvironmentProblem as error:
                # Only once, since a notice wakes this loop. No card needs the stack yet.
                if str(error) not in self._reported:
                    self._reported.add(str(error))
                    await self._parts.notices.post(str(error))

    async def _connect_models(self) -> list[str]:
        """Connect to every model that the run may need. Returns those that cards start on."""
        config, choices = self._config, await self._scope.agent_choices()
        external = {role for role, _ in choices if config.external(role)}
        tiers = {config.tier_for(role, tier) for role, tier in choices if role not in external}
        names = [(await self._models.get(tier)).name for tier in sorted(tiers)]
        if choices and REVIEWER in config.agents:
            await self._models.get(config.tier_for(REVIEWER))
        for tier in sorted(config.models.keys() & {SMALL_MODEL, LARGE_MODEL}) if tiers else ():
            await self._models.get(tier, for_tools=tier == LARGE_MODEL)
        return [*names, *sorted(external)]

    async def _follow_bases(self) -> str:
        """Put each stack on its base's tip. Returns the top of the default stack."""
        stacks, with_work = self._parts.stacks, await self._scope.with_work()
        busy = await stacks.for_cards(with_work)
        present = await stacks.fetched(dict.fromkeys([*await stacks.in_use(), *busy]))
        await self._report_missing_bases(with_work)
        for stack in present:
            try:
                await self._follow(stack)
            except BaseFails as error:
                if stack is stacks.default or stack in busy:
                    raise failing_start(f"the base {stack.base.name}", error.failure) from None
                await self._parts.notices.post(str(error))
        await stacks.refresh_stale()
        return await stacks.default.tip()

    async def _report_missing_bases(self, with_work: Sequence[Card]) -> None:
        stacks, stranded = self._parts.stacks, defaultdict(list)
        # One line in the config moves all cards of the default base, so none of them has to fail.
        for card in filter(stacks.default.base.is_target_of, with_work):
            if error := stacks.missing_base(card):
                raise error
        for card in (await self._parts.cards.fresh()).values():
            if card.is_stacked and (error := stacks.missing_base(card)):
                stranded[error].append(card.id)
        for error, ids in stranded.items():
            await self._parts.notices.post(f"Cannot be delivered: {listed(ids)}. {error}")

    async def _follow(self, stack: Stack) -> None:
        base, allow_failing = stack.base, self._options.allow_failing_base
        self._followed[stack] = await base.tip()
        await check_repository(base.repository, self._followed[stack])
        await stack.branch.check_movable()
        await stack.refresh(follow_base=True, allow_failing_base=allow_failing)


async def _unseen_by_cards(base: Base) -> list[str]:
    """Notices about work in the user's checkout that cards will not start from."""
    notices, here = [], checked_out_branch(base.repository.git.folder)
    if here and base.name != DETACHED and here != base.branch:
        notices.append(f"You are on {here}, but cards start from the base, {base.name}.")
    status = await base.repository.git.fields("status", "--porcelain", "-z", "--no-renames")
    if any(entry[3:] != FILE_NAME for entry in status):
        notices.append("Your checkout has uncommitted changes. Cards do not see them.")
    return notices


def failing_start(tree: str, failure: Failure) -> EnvironmentProblem:
    return EnvironmentProblem(
        f"Without any new work, {tree} fails: {failure.headline}.\n{failure.result.output}",
        "Fix that and commit it, or pass --allow-failing-base if a card will fix it.\n"
        "If it passes in your checkout: a worktree has only what is committed, and its sandbox has "
        f"no network. See setup, share, copy and ports in {FILE_NAME}.",
    )
