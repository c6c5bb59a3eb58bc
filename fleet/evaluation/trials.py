"""Runs agents on a temporary board, each with no help from another model. Nothing lands."""

import secrets
from collections.abc import AsyncIterator, Awaitable, Callable, Iterable, Sequence
from contextlib import asynccontextmanager
from dataclasses import dataclass, replace
from typing import Self

from board.cards import Card, Progress, Spec, Work
from board.concurrency import cut_short, task_group, uninterruptible
from board.errors import Outage
from board.events import CardStarted, ModelReplied
from board.store import Claim, Store
from fleet.attempt.results import AttemptResult
from fleet.attempt.session import AgentSession, SessionParts
from fleet.config.roles import BUILD, REVIEWER, Role
from fleet.config.schema import LARGE_MODEL, SMALL_MODEL, Config
from fleet.git.card_branch import CardBranch
from fleet.project import Project
from fleet.reports.figures import own_turns
from fleet.runner.agent_parts import AgentParts
from fleet.runner.landing_parts import LandingParts
from fleet.workspaces.pool import WorktreePool
from subagents.model import NullOutput

AT_ONCE = 8
# Stands in for the build role in a config that gives that role to an external agent.
_BUILT_IN = "built-in"

Job = Callable[[], Awaitable[None]]


@dataclass(frozen=True, slots=True)
class Entrant:
    """An agent to try: a role, and its model unless the agent is external."""

    role: str
    tier: str | None

    @classmethod
    def built_in(cls, config: Config, tier: str, role: str | None = None) -> Self:
        """The built-in agent on that model. It takes the role, if that is one of its own."""
        config.model_named(tier)
        own = (name for name in (role, BUILD) if name in config.agents and name != REVIEWER)
        return cls(next((n for n in own if n and not config.external(n)), _BUILT_IN), _alias(tier))


@dataclass(frozen=True, slots=True)
class TrialOutcome:
    card: Card
    result: AttemptResult
    # All that the agent changed, however its session ended.
    work: Work


@dataclass(frozen=True)
class Trials(AgentParts):
    """All trials share `models`, and so share one budget and take turns on each server."""

    @classmethod
    @asynccontextmanager
    async def open(cls, project: Project, config: Config) -> AsyncIterator[Self]:
        # A pool's folder is hidden from agents, and `fleet gc` removes it if fleet is killed.
        async with (
            WorktreePool.open(project) as pool,
            Store.open(pool.folder / "board") as store,
            LandingParts.open(project, store, _unaided(config)) as parts,
        ):
            yield cls.of(parts)

    @property
    def store(self) -> Store:
        return self.parts.store

    async def connect(self, entrant: Entrant) -> str | None:
        """Returns the name that the server gives the entrant's model."""
        return (await self.models.get(entrant.tier)).name if entrant.tier else None

    async def run(
        self,
        sessions: SessionParts,
        entrant: Entrant,
        spec: Spec,
        start: str,
        card_id: str | None = None,
        parents: Sequence[Card] = (),
    ) -> TrialOutcome:
        """Have the entrant work on a new card, from the commit `start`."""
        # An agent that cannot be set up is an error, and no failure of its model.
        await sessions.agents.create(entrant.role, entrant.tier)
        spec = replace(spec, after=(), agent=entrant.role, model=entrant.tier, best_of=1)
        async with self.store.write() as tx:
            card = await tx.add(spec, card_id)
            claim = Claim(self.store, await tx.move(card, CardStarted, progress=Progress(claims=1)))
        repository = sessions.verifier.repository
        branch = CardBranch(repository, card.id, fork=f"trial-{secrets.token_hex(4)}")
        try:
            session = AgentSession(sessions, claim, branch, None, NullOutput())
            result = await session.run(await branch.start(Work(start, start)), parents)
            return TrialOutcome(claim.card, result, await branch.existing_work())
        finally:
            await uninterruptible(repository.change_refs(f"delete {branch.ref}"))

    async def run_all(self, jobs: Iterable[Job], at_once: int = AT_ONCE) -> str | None:
        """Run the jobs in order, several at once. Returns what stopped them early, if anything."""
        config, waiting = self.parts.config, iter(jobs)
        stopped_by: str | None = None

        # After an outage no job starts, but those that can still finish do.
        async def work() -> None:
            nonlocal stopped_by
            while not stopped_by and (job := next(waiting, None)):
                try:
                    self.models.spending.check()
                    await job()
                except Outage as outage:
                    stopped_by = stopped_by or self.models.spending.exhausted or outage.cause

        minutes = config.budget.minutes
        async with cut_short(minutes and minutes * 60) as deadline, task_group() as group:
            for _ in range(at_once if config.jobs == "auto" else config.jobs):
                group.create_task(work())
        return f"budget.minutes = {minutes:g}" if deadline.expired() else stopped_by


async def turns_of(store: Store, card: Card) -> list[ModelReplied]:
    return own_turns(card, await store.history_of(card, ModelReplied))


def _unaided(config: Config) -> Config:
    """A config with no fallback, summariser, stronger last attempt, reviewer or crossed runs."""
    models = {
        _alias(tier): model.model_copy(update={"fallback": []})
        for tier, model in config.models.items()
    }
    agents = {name: role for name, role in config.agents.items() if name != REVIEWER}
    checks = config.checks.model_copy(update={"evidence": False})
    return config.model_copy(
        update={"models": models, "agents": {_BUILT_IN: Role()} | agents, "checks": checks}
    )


def _alias(tier: str) -> str:
    """Under their own names, these two models would help every other."""
    return f"{tier}-alone" if tier in (SMALL_MODEL, LARGE_MODEL) else tier
