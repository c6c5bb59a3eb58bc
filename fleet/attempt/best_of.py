"""`--best-of N`: N forks of a card race, each on a branch of its own. The first to pass wins."""

import asyncio
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace

from board.cards import Card, LimitUsage, Work
from board.concurrency import task_group, uninterruptible
from board.events import ForkEnded
from board.evidence import Evidence, Grade
from board.store import Claim
from fleet.attempt.results import (
    AttemptResult,
    Blocked,
    Interrupted,
    OutOfAttempts,
    is_flawless,
)
from fleet.attempt.session import AgentSession
from fleet.gates.verification import Passed
from fleet.git.card_branch import CardBranch, archive
from subagents.model import LiveOutput, NullOutput


@dataclass
class Race:
    claim: Claim
    # The card's own branch, which takes over the winner's work.
    branch: CardBranch
    new_session: Callable[[CardBranch, int, LiveOutput], AgentSession]
    max_at_once: int
    # By fork, in the order in which they ended.
    _results: dict[int, AttemptResult] = field(default_factory=dict)

    async def run(
        self, start: Work, parents: Sequence[Card], live_output: LiveOutput
    ) -> tuple[AgentSession, AttemptResult]:
        """Returns the winner's session and result. Only the first fork's output is shown live."""
        card = self.claim.card
        sessions = {
            fork: self.new_session(
                CardBranch.of_fork(self.branch.repository, card, fork),
                fork,
                live_output if fork == 1 else NullOutput(),
            )
            for fork in range(1, card.spec.best_of + 1)
        }
        if not card.progress.forks:
            forks = (LimitUsage(),) * len(sessions)
            await self.claim.update(progress=replace(card.progress, forks=forks))
        slots = asyncio.Semaphore(self.max_at_once)

        async def run_fork(fork: int, session: AgentSession) -> None:
            async with slots:
                work = await session.branch.work() or await session.branch.start(start)
                self._results[fork] = await session.run(work, parents)
                if _ends_the_race(self._results[fork]):
                    for task in tasks:
                        task.cancel()

        async with task_group() as group:
            tasks = [group.create_task(run_fork(*each)) for each in sessions.items()]
        # A tie goes to the fork that worked longest.
        winner = min(reversed(self._results), key=lambda fork: _rank(self._results[fork]))
        paused = next((f for f, end in self._results.items() if isinstance(end, Interrupted)), None)
        if paused and not _ends_the_race(self._results[winner]):
            return sessions[paused], self._results[paused]  # the race goes on when it is resumed
        await uninterruptible(self._adopt(sessions, winner))
        return sessions[winner], self._results[winner]

    async def _adopt(self, sessions: Mapping[int, AgentSession], winner: int) -> None:
        """Git is changed before the board. A crash between the two only reruns the race's end."""
        works = {fork: await session.branch.work() for fork, session in sessions.items()}
        await self.branch.become((await sessions[winner].branch.existing_work()).head)
        async with self.claim.write() as tx:
            for fork, work in works.items():
                await tx.record(self._fork_ended(fork, work, won=fork == winner))
            progress = self.claim.card.progress
            used = progress.limit_usage(winner)
            progress = replace(
                progress, winner=winner, forks=(), attempts=used.attempts, effort=used.effort
            )
            await tx.update(self.claim.card, progress=progress)
        await archive(self.branch.repository, [session.branch for session in sessions.values()])

    def _fork_ended(self, fork: int, work: Work | None, *, won: bool) -> ForkEnded:
        result = self._results.get(fork)
        return ForkEnded(
            card=self.claim.card.id,
            fork=fork,
            won=won,
            passed=isinstance(result, Passed) if result else None,
            flawless=is_flawless(result) if result else None,
            reason=result.reason if result else None,
            head=work.head if work else None,
            grade=result.evidence.grade if isinstance(result, Passed) else None,
        )


def _ends_the_race(result: AttemptResult) -> bool:
    """Work that nothing proves, and that has a finding against it, may yet be beaten."""
    if not (isinstance(result, Passed) and is_flawless(result)):
        return False
    return result.evidence.grade is Grade.PROVEN or not result.evidence.findings


def _rank(result: AttemptResult) -> tuple[int, int, int]:
    """Lower is better."""
    evidence = result.evidence if isinstance(result, Passed) else Evidence(Grade.DOUBTFUL)
    return _progress(result), evidence.grade.rank, len(evidence.findings)


def _progress(result: AttemptResult) -> int:
    """With no flawless fork, the card continues as the one that got furthest."""
    match result:
        case Passed() if is_flawless(result):
            return 0
        case Passed() if result.files:
            return 1
        case Blocked():
            return 2
        case Passed():  # it passed by changing nothing
            return 3
        case OutOfAttempts():  # it at least reached the checks
            return 4
    return 5
