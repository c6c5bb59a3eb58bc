"""Runs one agent on a card's branch until it passes, fails or needs a person."""

import asyncio
from collections.abc import Awaitable, Sequence
from contextlib import aclosing
from dataclasses import dataclass, field, replace
from functools import partial
from typing import TypeVar

from board.cards import Card, LimitUsage, Need, Work, missing_parents
from board.concurrency import CORES
from board.errors import InvalidInput
from board.events import FeedbackKind, Notice
from board.store import Claim
from fleet.agents.factory import AgentFactory, AgentSetup
from fleet.agents.hubs import Hubs
from fleet.agents.proposals import Proposals
from fleet.attempt.command_output import showing_commands
from fleet.attempt.results import AttemptResult, Blocked, Failed, Interrupted, OutOfAttempts
from fleet.briefing.lessons import Lessons
from fleet.briefing.named_files import named_paths, show_files
from fleet.briefing.outline import Outline
from fleet.config.schema import Config
from fleet.gates.card_setup import CardSetup, SetupNeedsApproval
from fleet.gates.rework import Rework, hand_back
from fleet.gates.submission import Author
from fleet.gates.verification import Passed, Verifier
from fleet.git.card_branch import CardBranch
from fleet.git.command import GitError
from fleet.workspaces import Workspaces
from mcp_servers.hub.hub import Hub
from subagents import prompt
from subagents.agent import Asked, Assignment, Finished, GaveUp, NeedsPermission
from subagents.attachments import attachments
from subagents.conversation import Conversation
from subagents.hand_offs import hand_offs
from subagents.journal import Journal
from subagents.model import LiveOutput

_Result = TypeVar("_Result")


@dataclass(frozen=True)
class SessionParts:
    """What all the sessions of a run share."""

    config: Config
    agents: AgentFactory
    hubs: Hubs
    workspaces: Workspaces
    verifier: Verifier
    outline: Outline
    lessons: Lessons
    # Cards take turns to prepare their branches, so that the first does not wait for the last.
    preparing: asyncio.Semaphore = field(default_factory=lambda: asyncio.Semaphore(CORES))


class _LimitReached(Exception):
    """Stops the agent between two turns."""


class _Paused(Exception):
    """Stops the agent between two turns, until a person resumes its card."""


class AgentSession:
    def __init__(
        self,
        parts: SessionParts,
        claim: Claim,
        branch: CardBranch,
        fork: int | None,
        live_output: LiveOutput,
        urgency: int = 0,
    ) -> None:
        self.branch = branch
        self._parts = parts
        self._limits = parts.config.limits
        self._claim = claim
        self._live_output = live_output
        self._journal = Journal(claim.store, claim, fork=fork, urgency=urgency)
        self._conversation: Conversation | None = None

    async def run(self, work: Work, parents: Sequence[Card]) -> AttemptResult:
        passed = False
        try:
            result = await self._run_in_workspace(work, parents)
            passed = isinstance(result, Passed)
            return result
        except SetupNeedsApproval as request:
            return Blocked(Need.SETUP, str(request))
        except _Paused:
            return Interrupted()
        except (_LimitReached, GitError, InvalidInput) as error:
            await self._parts.verifier.checks.start_passed.wait()  # the base may be the cause
            return Failed(str(error))
        finally:
            self._parts.agents.release(self._journal, ended=passed)

    async def has_unread_remark(self) -> bool:
        """Whether a person has said something that the agent has not been sent yet."""
        return self._conversation is not None and await self._conversation.has_unread_remark()

    async def _run_in_workspace(self, work: Work, parents: Sequence[Card]) -> AttemptResult:
        parts, claim = self._parts, self._claim
        setup = await parts.agents.create(claim.card.spec.agent, claim.card.spec.model)
        async with (
            parts.workspaces.open(work.head, self.branch.ref, work.base) as workspace,
            parts.hubs.open(setup, workspace, self._journal, Proposals(claim.store, claim)) as hub,
            aclosing(setup.agent),
        ):
            self._conversation = await self._open_conversation(setup, hub, parents)
            card_setup = CardSetup(
                parts.config, parts.verifier.checks, claim, workspace, self.branch
            )
            await self._install_dependencies(card_setup)
            assignment = Assignment(
                self._conversation,
                hub,
                self._live_output,
                workspace.checkpoint,
                lambda: self._between_turns(card_setup),
                parts.hubs.folder_rules,
                self._check_limits,
                workspace.spawn,
                self._is_paused,
                partial(showing_commands, workspace, self._live_output, hub.redactor),
            )
            while isinstance(result := await self._judged(setup, assignment, card_setup), Rework):
                if not (result.is_free or self._has_attempts_left):
                    return OutOfAttempts(result)
                await self._hand_back(result)
            return result

    async def _hand_back(self, rework: Rework) -> None:
        async with self._claim.write() as tx:
            card = await tx.submit(self._claim.card, None)
            if rework.is_free:
                await tx.add_feedback(card, FeedbackKind.RESULT, rework.feedback, fork=self._fork)
                asked = f"its agent is asked about this: {rework.reason}"
                await tx.record(Notice(asked, card=card.id, fork=self._fork))
            else:
                await hand_back(tx, card, rework, self._limits.attempts, self._fork)

    async def _judged(
        self, setup: AgentSetup, assignment: Assignment, card_setup: CardSetup
    ) -> AttemptResult | Rework:
        """Blame the card only for work that stands on a tree which has passed."""
        result = await self._run_agent(setup, assignment, card_setup)
        await self._parts.verifier.checks.start_passed.wait()
        card = self._claim.card
        if isinstance(result, Rework) and card.branch.early:
            parents = await self._claim.store.cards(card.spec.after)
            return replace(result, is_free=result.is_free or bool(missing_parents(card, parents)))
        return result

    async def _run_agent(
        self, setup: AgentSetup, assignment: Assignment, card_setup: CardSetup
    ) -> AttemptResult | Rework:
        """Let the agent work until it stops, and verify the work if it says that it is done."""
        agent = await self._parts.agents.for_attempt(setup, self._used.attempts)
        if agent is not setup.agent:
            self._parts.agents.release(self._journal)
        match await self._in_time(agent.run(assignment)):
            case Finished(summary):
                author = Author(
                    summary=summary,
                    setup=card_setup,
                    hub=assignment.hub,
                    journal=self._journal,
                    has_turns_left=self._has_turns_left,
                    has_attempts_left=self._has_attempts_left,
                    in_time=self._in_time,
                )
                async with assignment.showing_commands():
                    return await self._parts.verifier.verify(author)
            case Asked(question):
                return Blocked(Need.ANSWER, question)
            case NeedsPermission(request):
                return Blocked(Need.PERMISSION, request)
            case GaveUp(reason):
                return Failed(reason)

    async def _open_conversation(
        self, setup: AgentSetup, hub: Hub, parents: Sequence[Card]
    ) -> Conversation:
        card = self._claim.card
        prefix = await self._parts.lessons.prefix_for(card, setup.prefix, hub)
        conversation = await Conversation.open(self._journal, prefix, hub.fit)
        if not conversation.messages:
            checks = self._parts.config.worktree_checks_for(card)
            inherited = {path for parent in parents for path in parent.branch.files}
            files = await show_files(named_paths(card.spec, self._parts.outline, inherited), hub)
            opening = prompt.opening(setup.instructions, card, hand_offs(parents, hub), checks)
            documents, images = attachments(card.spec, hub)
            await conversation.begin(opening, f"{files}\n\n{documents}".strip(), images)
        return conversation

    async def _between_turns(self, card_setup: CardSetup) -> None:
        self._check_limits()
        await self._install_dependencies(card_setup)
        if await self._is_paused():
            raise _Paused

    async def _is_paused(self) -> bool:
        card = await self._claim.store.find(self._claim.card.id)
        return card is not None and card.is_paused

    async def _install_dependencies(self, card_setup: CardSetup) -> None:
        if news := await card_setup.refresh():
            async with self._claim.write() as tx:
                await tx.add_feedback(self._claim.card, FeedbackKind.REMARK, news, fork=self._fork)

    async def _in_time(self, work: Awaitable[_Result]) -> _Result | GaveUp:
        minutes = self._limits.minutes
        try:
            async with self._journal.clock.running(minutes * 60 - self._used.effort.seconds):
                return await work
        except TimeoutError:
            return GaveUp(f"it ran out of time (limits.minutes = {minutes:g})")

    def _check_limits(self) -> None:
        effort, limits = self._used.effort, self._limits
        if effort.turns >= limits.turns:
            raise _LimitReached(f"it ran out of turns (limits.turns = {limits.turns})")
        if effort.tokens >= limits.tokens:
            raise _LimitReached(f"it ran out of tokens (limits.tokens = {limits.tokens})")

    @property
    def _fork(self) -> int | None:
        return self._journal.fork

    @property
    def _used(self) -> LimitUsage:
        return self._claim.card.progress.limit_usage(self._fork)

    @property
    def _has_turns_left(self) -> bool:
        """Whether the agent can delete a file, and then finish again, within its limits."""
        effort, limits = self._used.effort, self._limits
        return effort.turns + 2 <= limits.turns and effort.tokens < limits.tokens

    @property
    def _has_attempts_left(self) -> bool:
        return self._used.attempts < self._limits.attempts
