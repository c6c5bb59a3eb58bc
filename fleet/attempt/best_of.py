"""`--best-of`: forks of one card, each on a branch of its own. The first to pass is the winner."""

import asyncio
from collections.abc import Sequence
from dataclasses import dataclass, field

from board.cards import Card, LimitUsage, Work
from board.concurrency import task_group, uninterruptible
from board.events import (
    CardBlocked,
    CardFailed,
    CardHeld,
    ForkEnded,
)
from board.store import Claim
from fleet.attempt.agent_factory import AgentFactory
from fleet.attempt.results import AttemptResult
from fleet.attempt.session import AgentSession
from fleet.git.card_branch import CardBranch, archive
from subagents.model import LiveOutput

# With no flawless fork, the card goes on as the one that came furthest.
_FURTHEST_FIRST = (CardHeld, CardBlocked, CardFailed)


@dataclass
class Race:
    factory: AgentFactory
    claim: Claim
    urgency: int
    # In the order in which they came.
    _endings: dict[int, AttemptResult] = field(default_factory=dict)

    async def run(
        self, start: Work, parents: Sequence[Card], live_output: LiveOutput
    ) -> tuple[AgentSession, AttemptResult]:
        """The first fork is the one that can be watched as it writes."""
        card, repository = self.claim.card, self.factory.engine.repository
        shifts = {
            fork: AgentSession(
                self.factory,
                self.claim,
                CardBranch.of_fork(repository, card, fork),
                fork,
                self.urgency,
            )
            for fork in range(1, card.spec.best_of + 1)
        }
        shifts[1].live_output = live_output
        if not card.forks:
            await self.claim.update(forks=(LimitUsage(),) * len(shifts))
        slots = asyncio.Semaphore(self.factory.engine.config.agents_at_once)

        async def run_fork(fork: int, shift: AgentSession) -> None:
            async with slots:
                work = await shift.branch.work() or await shift.branch.start(start)
                self._endings[fork] = ending = await shift.run(work, parents)
                for task in tasks if ending.flawless else ():
                    task.cancel()

        async with task_group() as group:
            tasks = [group.create_task(run_fork(*each)) for each in shifts.items()]
        # Of equals, the one that kept at it longest.
        winner = min(reversed(self._endings), key=lambda fork: _rank(self._endings[fork]))
        await uninterruptible(self._adopt(shifts, winner))
        return shifts[winner], self._endings[winner]

    async def _adopt(self, shifts: dict[int, AgentSession], winner: int) -> None:
        """Git goes first: after a crash in between, the race is only run to its end again."""
        repository = self.factory.engine.repository
        branch = CardBranch(repository, self.claim.card.id)
        works = {fork: await shift.branch.work() for fork, shift in shifts.items()}
        await branch.become((await shifts[winner].branch.existing_work()).head)
        async with self.claim.write() as tx:
            card = self.claim.card
            for fork, work in works.items():
                ending = self._endings.get(fork)
                await tx.record(
                    ForkEnded(
                        card=card.id,
                        fork=fork,
                        won=fork == winner,
                        passed=ending.passed if ending else None,
                        flawless=ending.flawless if ending else None,
                        reason=ending.reason if ending else None,
                        head=work.head if work else None,
                    )
                )
            limit_usage = card.limit_usage(winner)
            await tx.update(
                card,
                winner=winner,
                forks=(),
                attempts=limit_usage.attempts,
                effort=limit_usage.effort,
            )
        await archive(repository, [shift.branch for shift in shifts.values()])


def _rank(ending: AttemptResult) -> tuple[int, bool]:
    """Passing with no change at all is worth less than anything but a failure."""
    if ending.flawless:
        return -1, False
    if ending.passed and not ending.changes["files"]:
        return _FURTHEST_FIRST.index(CardBlocked), True
    # A fork that failed its checks at least came as far as them.
    fell_short = ending.event is CardFailed and not ending.setback
    return _FURTHEST_FIRST.index(ending.event), fell_short
