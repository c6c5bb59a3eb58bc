"""Runs a read-only task in a new conversation on the shared prefix, and returns its conclusion."""

from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass, replace
from itertools import count

from mcp.server.mcpserver import MCPServer

from board.events import Feedback, FeedbackKind
from mcp_servers.board_server import ADD_CARD, ASK
from mcp_servers.builtin import make_server
from mcp_servers.errors import ToolFailure
from mcp_servers.hub.hub import CallResult, Hub
from subagents import calls
from subagents.agent import Agent, Asked, Assignment, Finished, GaveUp
from subagents.conversation import Conversation
from subagents.folder_rules import FolderRules
from subagents.journal import Journal
from subagents.messages import Prefix
from subagents.model import NullOutput

HELPERS = "helpers"
DELEGATE = "delegate"
TURNS = 25

_LAST_TURN = "Time is up. Call finish now, with what you have found."
_NO_ANSWER = "No answer came. Decide for yourself, and say in your summary what you assumed."


class _OutOfTurns(Exception):
    pass


async def no_answer(_question: str) -> str:
    return ""


@dataclass(frozen=True)
class Subtask:
    agent: Agent
    prefix: Prefix
    hub: Hub
    journal: Journal
    folder_rules: FolderRules
    # Releases the subtask's reservation on the model server.
    release: Callable[[], None]
    turns: int = TURNS
    barred: Sequence[str] = (ASK, ADD_CARD, DELEGATE)
    # Puts the agent's question to a person. After an empty answer, the agent decides for itself.
    ask: Callable[[str], Awaitable[str]] = no_answer

    async def run(
        self, opening: str, objection: Callable[[str], str | None] = lambda _: None
    ) -> Finished | GaveUp:
        """If `objection` finds a problem with the conclusion, the agent is told and goes on."""
        conversation = Conversation(self.journal, self.prefix, self.hub.fit)
        await conversation.begin(opening)
        turn = count(1)

        async def between_turns() -> None:
            if (number := next(turn)) > self.turns:
                raise _OutOfTurns
            await conversation.add_user_message(_LAST_TURN if number == self.turns else "")

        hub = replace(self.hub, policy=self.hub.policy.read_only(self.barred))
        assignment = Assignment(
            conversation, hub, NullOutput(), _no_checkpoint, between_turns, self.folder_rules
        )
        try:
            while isinstance(outcome := await self.agent.run(assignment), Finished | Asked):
                if isinstance(outcome, Asked):
                    await calls.answer(conversation, [await self._answer_to(outcome.question)])
                    continue
                if not (problem := objection(outcome.summary)):
                    return outcome
                await conversation.add_results(
                    [CallResult(problem, True)] * len(conversation.open_calls)
                )
        except _OutOfTurns:
            return GaveUp(f"it came to no conclusion in {self.turns} turns")
        finally:
            self.release()
        assert isinstance(outcome, GaveUp), "its policy lets it ask for no permission"
        return outcome

    async def _answer_to(self, question: str) -> Feedback:
        if answer := (await self.ask(question)).strip():
            return Feedback(FeedbackKind.RESULT, f"A person answers: {answer}", person=True)
        return Feedback(FeedbackKind.RESULT, _NO_ANSWER)


def helper_server(help_with: Callable[[str], Awaitable[Finished | GaveUp]]) -> MCPServer:
    async def delegate(task: str) -> str:
        """Have a helper search and read many files to answer a question. It changes nothing."""
        if not task.strip():
            raise ToolFailure("The task is empty. Say what the helper is to find out.")
        if isinstance(outcome := await help_with(task), GaveUp):
            raise ToolFailure(f"The helper gave up: {outcome.reason}. Look for yourself.")
        return outcome.summary

    return make_server(HELPERS, read_only=[delegate])


async def _no_checkpoint() -> None:
    return None
