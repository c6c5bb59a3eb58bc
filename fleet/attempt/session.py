"""One agent at work on one branch, from opening its worktree until it has an ending."""

from collections.abc import Awaitable, Sequence
from contextlib import aclosing
from typing import NoReturn, TypeVar

from board.cards import Card, LimitUsage, Need, Work
from board.errors import InvalidInput
from board.events import (
    CardFailed,
    CardFinished,
    CardHeld,
    FeedbackKind,
)
from board.store import Claim
from fleet.attempt.agent_factory import AgentFactory, AgentSetup
from fleet.attempt.checks import with_own_checks
from fleet.attempt.proposals import Proposals
from fleet.attempt.results import AttemptResult
from fleet.attempt.review_rules import concerns
from fleet.attempt.reviewer import Changes, review
from fleet.attempt.rework import Rework, hand_back, listed
from fleet.attempt.setup_gate import SetupGate, SetupNeedsApproval
from fleet.config.roles import REVIEWER
from fleet.git.card_branch import CardBranch
from fleet.git.command import GitError
from fleet.git.patch import Patch
from mcp_servers.hub.hub import Hub
from subagents import prompt
from subagents.agent import Asked, Assignment, Finished, GaveUp, NeedsPermission, Outcome
from subagents.conversation import Conversation
from subagents.journal import Journal
from subagents.model import LiveOutput, NullOutput
from subagents.named_files import named_files

_Result = TypeVar("_Result")


class AgentSession:
    def __init__(
        self,
        factory: AgentFactory,
        claim: Claim,
        branch: CardBranch,
        fork: int | None = None,
        urgency: int = 0,
        *,
        live_output: LiveOutput | None = None,
    ) -> None:
        self.factory = factory
        self.engine = factory.engine
        self.claim = claim
        self.branch = branch
        self.live_output = live_output or NullOutput()
        self.journal = Journal(claim.store, claim, fork=fork, urgency=urgency)
        self.conversation: Conversation | None = None

    async def run(self, work: Work, parents: Sequence[Card]) -> AttemptResult:
        try:
            await self._work(work, parents)
        except AttemptResult as ending:
            self.factory.models.release(self.journal.key, ended=ending.passed)
            return ending
        except SetupNeedsApproval as request:
            return AttemptResult.blocked(Need.SETUP, str(request))
        except (GitError, InvalidInput) as error:
            return AttemptResult.failed(str(error))
        finally:
            self.factory.models.release(self.journal.key)

    @property
    def _tally(self) -> LimitUsage:
        return self.claim.card.limit_usage(self.journal.fork)

    async def _work(self, work: Work, parents: Sequence[Card]) -> NoReturn:
        engine, card = self.engine, self.claim.card
        member = await self.factory.member(card.spec.agent, card.spec.model)
        async with (
            (await engine.workspaces()).open(work.head, self.branch.ref, work.base) as workspace,
            self.factory.hub(
                member, workspace, self.journal, Proposals(engine.store, self.claim)
            ) as hub,
            aclosing(member.agent),
        ):
            self.conversation = await self._converse(member, hub, parents)
            gate = SetupGate(engine, self.claim, workspace, self.branch)
            await self._refresh(gate)
            assignment = Assignment(
                self.conversation,
                hub,
                self.live_output,
                workspace.checkpoint,
                lambda: self._between_turns(gate),
                self.factory.folder_rules,
                self._check_limits,
                workspace.spawn,
            )
            while True:
                agent = await self.factory.agent_for(member, self._tally.attempts)
                if agent is not member.agent:
                    self.factory.models.release(self.journal.key)
                summary = _summary_of(await self._in_time(agent.run(assignment)))
                await self._hand_back(await self._judge(gate, hub, summary))

    async def _converse(
        self, member: AgentSetup, hub: Hub, parents: Sequence[Card]
    ) -> Conversation:
        card = self.claim.card
        conversation = await Conversation.open(self.journal, member.prefix, hub.fit)
        if not conversation.messages:
            checks = with_own_checks(self.engine.config.verify, [card])
            inherited = {path for parent in parents for path in parent.files}
            files = await named_files(card.spec, inherited.union(self.factory.outline), hub)
            await conversation.begin(prompt.opening(member.charge, card, parents, checks), files)
        return conversation

    async def _in_time(self, work: Awaitable[_Result]) -> _Result | GaveUp:
        minutes = self.engine.config.limits.minutes
        try:
            async with self.journal.clock.running(minutes * 60 - self._tally.effort.seconds):
                return await work
        except TimeoutError:
            return GaveUp(f"it ran out of time (limits.minutes = {minutes:g})")

    async def _between_turns(self, gate: SetupGate) -> None:
        self._check_limits()
        await self._refresh(gate)

    def _check_limits(self) -> None:
        effort, limits = self._tally.effort, self.engine.config.limits
        if effort.turns >= limits.turns:
            raise AttemptResult.failed(f"it ran out of turns (limits.turns = {limits.turns})")
        if effort.tokens >= limits.tokens:
            raise AttemptResult.failed(f"it ran out of tokens (limits.tokens = {limits.tokens})")

    async def _refresh(self, gate: SetupGate) -> None:
        if await gate.refresh():
            news = gate.problem.feedback if gate.problem else "The dependencies are installed."
            async with self.claim.write() as tx:
                await tx.add_feedback(
                    self.claim.card, FeedbackKind.REMARK, news, fork=self.journal.fork
                )

    async def _judge(self, gate: SetupGate, hub: Hub, summary: str) -> Rework:
        """End the shift if the work is good. Otherwise say what is wrong with it."""
        engine, card = self.engine, self.claim.card
        await gate.refresh(again=True)
        work = await self.branch.existing_work()
        patch = await Patch.of(engine.repository, work)
        if marked := patch.with_markers(card.conflicted):
            return Rework.markers(marked)
        if gate.problem:
            return gate.problem
        if failure := await engine.checks.in_worktree(gate.workspace, card, self.journal.fork):
            return Rework.failed_check(failure, patch.paths)
        held = concerns(patch, engine.config.workspace.protect, engine.redactor)
        if undecided := await self._undecided(work):
            held.append(f"it left git's choice of a side in the conflict in: {listed(undecided)}")
        if REVIEWER in engine.config.agents and patch.files:
            match await self._in_time(review(self.factory, hub, self.journal, work, summary)):
                case Changes(wanted) if self._tally.attempts < engine.config.limits.attempts:
                    return Rework.review(wanted)
                case Changes(wanted):  # its checks pass, so a person decides
                    held.append(Rework.review(wanted).reason)
                case GaveUp(reason):
                    held.append(f"the reviewer gave no verdict: {reason}")
        asked = ["review was asked for"] * (card.spec.review or engine.config.review)
        raise AttemptResult(
            CardHeld if held or asked else CardFinished,
            flawless=not held,
            reason="; ".join(held + asked) or None,
            summary=summary,
            files=patch.paths,
            head=work.head,
        )

    async def _undecided(self, work: Work) -> list[str]:
        """Conflicts that leave no markers, such as a binary file's, and that were never touched."""
        card = self.claim.card
        if not card.conflict_tree:
            return []
        touched = await self.engine.repository.files(Work(card.conflict_tree, work.head))
        return [path for path in card.conflicted if path not in touched]

    async def _hand_back(self, setback: Rework) -> None:
        limit = self.engine.config.limits.attempts
        if self._tally.attempts >= limit:
            raise AttemptResult(CardFailed, setback)
        async with self.claim.write() as tx:
            await hand_back(tx, self.claim.card, setback, limit, self.journal.fork)


def _summary_of(outcome: Outcome) -> str:
    match outcome:
        case Finished(summary):
            return summary
        case Asked(question):
            raise AttemptResult.blocked(Need.ANSWER, question)
        case NeedsPermission(request):
            raise AttemptResult.blocked(Need.PERMISSION, request)
        case GaveUp(reason):
            raise AttemptResult.failed(reason)
