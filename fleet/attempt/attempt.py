"""One card, from its dispatch until it stops running."""

from contextlib import suppress
from dataclasses import dataclass

from board.concurrency import uninterruptible
from board.events import (
    CardInterrupted,
    FeedbackKind,
)
from board.store import Claim, Superseded
from fleet.attempt.agent_factory import AgentFactory
from fleet.attempt.best_of import Race
from fleet.attempt.branch import prepare_branch
from fleet.attempt.results import AttemptResult
from fleet.attempt.rework import hand_back
from fleet.attempt.session import AgentSession
from fleet.attempt.spending import BudgetSpent
from fleet.git.card_branch import CardBranch
from fleet.git.command import GitError
from fleet.live_output import LiveOutputFile
from fleet.os_errors import translated_os_errors
from fleet.workspaces import WorkspaceLost
from subagents.conversation import Conversation


@dataclass
class Attempt:
    factory: AgentFactory
    claim: Claim
    # How many cards, one after another, wait for this one.
    urgency: int = 0
    _conversation: Conversation | None = None

    async def run(self) -> None:
        """One card's trouble ends that card alone. What would hit every card is raised."""
        try:
            with translated_os_errors():
                ending = await self._work()
        except GitError as error:
            await self._end(AttemptResult.failed(str(error)))
        except BudgetSpent:
            await self._end(AttemptResult(CardInterrupted))
        except WorkspaceLost as loss:
            await self._end(AttemptResult(CardInterrupted, reason=loss.cause))
        except Superseded:
            pass
        except BaseException:
            await self._end(AttemptResult(CardInterrupted))
            raise
        else:
            await self._end(ending)
        finally:
            self._live_output.clear()

    @property
    def _live_output(self) -> LiveOutputFile:
        return LiveOutputFile.of(self.factory.engine.project, self.claim.card.id)

    async def _work(self) -> AttemptResult:
        engine, card = self.factory.engine, self.claim.card
        parents = [await engine.store.card(parent) for parent in card.spec.after]
        branch = CardBranch(engine.repository, card.id)
        # Forks that are under way stay on the commit that they began on.
        resumed = card.forks and await branch.work()
        work = resumed or await prepare_branch(engine, self.claim, parents)
        if card.is_racing:
            shift, ending = await Race(self.factory, self.claim, self.urgency).run(
                work, parents, self._live_output
            )
        else:
            shift = AgentSession(
                self.factory,
                self.claim,
                branch,
                card.winner,
                self.urgency,
                live_output=self._live_output,
            )
            ending = await shift.run(work, parents)
        self._conversation = shift.conversation
        return ending

    async def _end(self, ending: AttemptResult) -> None:
        with suppress(Superseded):
            await uninterruptible(self._move(ending))

    async def _move(self, ending: AttemptResult) -> None:
        async with self.claim.write() as tx:
            card = self.claim.card
            if ending.setback:
                await hand_back(
                    tx, card, ending.setback, self.factory.engine.config.limits.attempts
                )
            elif ending.passed and self._conversation and await self._conversation.owes_a_person():
                await tx.add_feedback(
                    card, FeedbackKind.RESULT, "Not finished yet: first see to this."
                )
                await tx.move(card, CardInterrupted)
            else:
                await tx.move(card, ending.event, **ending.changes)
