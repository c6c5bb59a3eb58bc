"""Takes one card from its dispatch until it stops running, and records the result on the board."""

from collections.abc import Awaitable, Callable
from contextlib import suppress
from dataclasses import replace
from functools import partial

from board.cards import Card, Work
from board.concurrency import uninterruptible
from board.elsewhere import delivered_parents
from board.events import CardBlocked, CardFailed, CardFinished, CardHeld, FeedbackKind
from board.store import Claim, Superseded, Transaction
from fleet.agents.spending import BudgetSpent
from fleet.attempt.best_of import Race
from fleet.attempt.branch import prepare_branch
from fleet.attempt.results import AttemptResult, Blocked, Failed, Interrupted, OutOfAttempts
from fleet.attempt.session import AgentSession, SessionParts
from fleet.gates.rework import hand_back
from fleet.gates.verification import Passed
from fleet.git.card_branch import CardBranch
from fleet.git.changes import is_same_change
from fleet.git.command import GitError
from fleet.live_output import LiveOutputFile
from fleet.os_errors import translated_os_errors
from fleet.project import Project
from fleet.workspaces import WorkspaceLost

_PAUSED_AT_FINISH = "Not finished yet: a person paused you. If nothing is left, call finish again."
_BEHIND_PARENTS = "Not finished yet: see that your work fits what has come in, then call finish."


class Attempt:
    def __init__(
        self,
        project: Project,
        parts: SessionParts,
        tip_for: Callable[[Card], Awaitable[str]],
        claim: Claim,
        urgency: int,
        early_base: str | None = None,
    ) -> None:
        """`tip_for` gives the top of a card's stack.

        `urgency` is the length of the longest chain of cards that wait for this one. A card that
        starts early has an `early_base`: that top, with its ancestors' finished work on it.
        """
        self._tip_for = tip_for
        self._early_base = early_base
        self._project = project
        self._config = parts.config
        self._preparing = parts.preparing
        self._claim = claim
        self._new_session = partial(AgentSession, parts, claim, urgency=urgency)
        self._live_output = LiveOutputFile.of(project, claim.card.id)
        self._session: AgentSession | None = None
        # Whether an open conflict has kept its parents' present work out of the card's files.
        self._is_behind = False

    async def run(self) -> None:
        """An error that concerns only this card fails it. One that would hit all is raised."""
        result: AttemptResult = Interrupted()
        try:
            with translated_os_errors():
                result = await self._work()
        except GitError as error:
            result = Failed(str(error))
        except WorkspaceLost as loss:
            result = Interrupted(loss.cause)
        except (BudgetSpent, Superseded):
            pass
        finally:
            self._live_output.clear()
            with suppress(Superseded):
                await uninterruptible(self._record(result))

    async def _work(self) -> AttemptResult:
        claim, card = self._claim, self._claim.card
        parents = [_as_finished(await claim.store.card(parent)) for parent in card.spec.after]
        parents += delivered_parents(card)
        branch = CardBranch(self._project.repository, card.id)
        # Forks that are under way stay on the commit that they started from.
        resumed = await branch.work() if card.progress.forks else None
        work = resumed or await self._prepare_branch()
        if card.is_racing:
            race = Race(claim, branch, self._new_session, self._config.agents_at_once)
            self._session, result = await race.run(work, parents, self._live_output)
            return result
        self._session = self._new_session(branch, card.progress.winner, self._live_output)
        return await self._session.run(work, parents)

    async def _prepare_branch(self) -> Work:
        async with self._preparing:
            tip = self._early_base or await self._tip_for(self._claim.card)
            checked = self._config.has_checks_for(self._claim.card)
            work = await prepare_branch(self._project, self._claim, tip, checked=checked)
        self._is_behind = work.base != tip and bool(self._claim.card.spec.after)
        return work

    async def _record(self, result: AttemptResult) -> None:
        async with self._claim.write() as tx:
            card = self._claim.card
            match result:
                case Passed():
                    await self._record_pass(tx, result)
                case Blocked(need, reason):
                    await tx.move(card, CardBlocked, reason=reason, need=need)
                case OutOfAttempts(rework):
                    await hand_back(tx, card, rework, self._config.limits.attempts)
                case Failed(reason):
                    await tx.move(card, CardFailed, reason=reason)
                case Interrupted(reason):
                    await tx.interrupt(card, reason)

    async def _record_pass(self, tx: Transaction, passed: Passed) -> None:
        card = self._claim.card
        if why := await self._why_unfinished():
            await tx.add_feedback(card, FeedbackKind.RESULT, why)
            await tx.interrupt(card)
            return
        branch = replace(
            card.branch,
            head=passed.head,
            summary=passed.summary,
            files=passed.files,
            flags=passed.ruling.flag_texts,
            evidence=passed.evidence,
        )
        hold = None if passed.reason and await self._is_approved(card) else passed.reason
        await tx.move(card, CardHeld if hold else CardFinished, reason=hold, branch=branch)

    async def _is_approved(self, card: Card) -> bool:
        """Whether the agent has left the change just as a person approved it."""
        repository, approved = self._project.repository, card.reviewed.approved
        if not (approved and await repository.resolve(approved.head)):
            return False
        work = await CardBranch(repository, card.id).existing_work()
        return await is_same_change(repository, approved, work)

    async def _why_unfinished(self) -> str | None:
        if self._claim.card.is_paused:
            return _PAUSED_AT_FINISH
        if self._session and await self._session.has_unread_remark():
            return "Not finished yet: first see to this."
        return _BEHIND_PARENTS if self._is_behind else None


def _as_finished(parent: Card) -> Card:
    """The parent, with the hand-off of work that is still being checked."""
    if not (work := parent.branch.submitted):
        return parent
    return replace(parent, branch=replace(parent.branch, summary=work.summary, files=work.files))
