"""One run: see that all is in order before any card starts, then dispatch."""

import asyncio
import os
from collections.abc import Sequence
from contextlib import AsyncExitStack
from dataclasses import dataclass

from board.cards import State
from board.errors import EnvironmentProblem
from board.events import (
    RunStarted,
)
from board.graph import Graph
from board.ordering import mergeable, startable
from board.store.watching import listening, watching_others
from fleet.attempt.agent_factory import AgentFactory
from fleet.attempt.engine import Engine
from fleet.attempt.models import Models
from fleet.config.loading import FILE_NAME
from fleet.config.roles import BUILD, REVIEWER
from fleet.config.schema import LARGE_MODEL, SMALL_MODEL
from fleet.git.base import DETACHED, current_branch
from fleet.git.preflight import check_repository
from fleet.merge.base_sync import BaseSync
from fleet.merge.fresh_clone import inherit
from fleet.runner.dispatch import Dispatcher, scope_of
from fleet.runner.recovery import recover
from fleet.workspaces import Failure
from subagents.model import Model

_TO_RUN = (State.QUEUED, State.RUNNING)


@dataclass(frozen=True, slots=True)
class RunOptions:
    """These cards and their ancestors, or with no ids all."""

    ids: Sequence[str] = ()
    allow_failing_base: bool = False
    watch: bool = False
    replay_model: Model | None = None


async def run(engine: Engine, options: RunOptions) -> str | None:
    """Returns the part of the budget that stopped it, if one did."""
    minutes = engine.config.budget.minutes
    async with AsyncExitStack() as stack:
        await stack.enter_async_context(watching_others(engine.store))
        models = Models(engine, stack, options.replay_model)
        try:
            async with asyncio.timeout(minutes and minutes * 60) as deadline:
                return await _rounds(engine, models, options)
        except TimeoutError:
            if not deadline.expired():
                raise
            return (
                f"budget.minutes = {minutes:g}" if await _can_go_on(engine, options.ids) else None
            )


async def _rounds(engine: Engine, models: Models, options: RunOptions) -> str | None:
    config, ids = engine.config, options.ids
    await inherit(engine)
    names = await _reach_models(engine, models, ids)
    await engine.store.record(
        RunStarted(os.getpid(), names, list(ids), config.agents_at_once, config.jobs == "auto")
    )
    await recover(engine)
    while True:
        await _round(engine, models, options)
        if models.spending.exhausted and (options.watch or await _can_go_on(engine, ids)):
            return models.spending.exhausted
        if not options.watch:
            return None
        await _await_work(engine, ids)
        await inherit(engine)


async def _round(engine: Engine, models: Models, options: RunOptions) -> None:
    """Each round follows the base and builds the shared prefix anew."""
    tip = await _starting_tree(engine, options.ids, options.allow_failing_base)
    engine.board.invalidate()  # following the base changes cards without an event for each
    if not await _has_work(engine, options.ids):
        return
    async with AgentFactory.assemble(engine, models, tip) as factory:
        # Asked anew, since a conflict with the base may have added a card.
        for role, tier in await _choices(engine, options.ids):
            await factory.member(role, tier)
        await _mention_unseen(engine)
        await Dispatcher(factory, options.ids).run()


async def _await_work(engine: Engine, ids: Sequence[str]) -> None:
    with listening(engine.store) as changed:
        if not await _can_go_on(engine, ids):
            await engine.notice("Nothing is ready. Watching for cards; Ctrl-C stops the run.")
        while not await _can_go_on(engine, ids):
            await changed.wait()
            changed.clear()


async def _can_go_on(engine: Engine, ids: Sequence[str]) -> bool:
    cards = await engine.board.fresh()
    scope = scope_of(cards, ids)
    return bool(
        any(startable(cards, scope, Graph(cards).remaining_paths())) or mergeable(cards, scope)
    )


async def _reach_models(engine: Engine, models: Models, ids: Sequence[str]) -> list[str]:
    """Every model that the run may need. Returns the models and agents that cards start on."""
    config, choices = engine.config, await _choices(engine, ids)
    external_agents = {role for role, _ in choices if config.external(role)}
    tiers = sorted({config.tier_for(*each) for each in choices if each[0] not in external_agents})
    names = [(await models.get(tier)).name for tier in tiers]
    if choices and REVIEWER in config.agents:
        await models.get(config.tier_for(REVIEWER))
    for tier in sorted(config.models.keys() & {SMALL_MODEL, LARGE_MODEL}) if tiers else ():
        await models.get(tier, for_tools=tier == LARGE_MODEL)
    return [*names, *sorted(external_agents)]


async def _choices(engine: Engine, ids: Sequence[str]) -> set[tuple[str, str | None]]:
    """Each role and model that a card names."""
    cards = await engine.store.cards()
    specs = (cards[each].spec for each in scope_of(cards, ids) if cards[each].state in _TO_RUN)
    return {(spec.agent or BUILD, spec.model) for spec in specs}


async def _has_work(engine: Engine, ids: Sequence[str]) -> bool:
    cards = await engine.store.cards()
    return any(cards[each].state in (*_TO_RUN, State.MERGING) for each in scope_of(cards, ids))


async def _starting_tree(engine: Engine, ids: Sequence[str], allow_failing: bool) -> str:
    await engine.base.fetch()
    await check_repository(engine.repository, await engine.base.tip())
    await engine.integration.check_movable()
    sync = await BaseSync.plan(engine)
    worth_checking = sync.replayed or sync.stranded or await _has_work(engine, ids)
    if worth_checking and not allow_failing and (failure := await sync.verdict()):
        raise _failing_base(failure, sync)
    await sync.apply()
    return sync.new


def _failing_base(failure: Failure, sync: BaseSync) -> EnvironmentProblem:
    tree = "the base" if sync.new == sync.base_tip else "the base with the undelivered cards on it"
    return EnvironmentProblem(
        f"Before any card starts, {tree} fails: {failure.headline}.\n{failure.result.output}",
        "Mend that and commit it, or pass --allow-failing-base if a card is to mend it.\n"
        "If it passes in your checkout: a worktree has only what is committed, and its sandbox has "
        f"no network. See setup, share, copy and ports in {FILE_NAME}.",
    )


async def _mention_unseen(engine: Engine) -> None:
    here, base = await current_branch(engine.repository), engine.base
    if here and base.name != DETACHED and here != base.branch:
        await engine.notice(f"You are on {here}, but cards start from the base, {base.name}.")
    status = await engine.repository.git.fields("status", "--porcelain", "-z", "--no-renames")
    if any(entry[3:] != FILE_NAME for entry in status):
        await engine.notice("Your checkout has uncommitted changes. Cards do not see them.")
