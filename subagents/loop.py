"""The built-in agent: ask the model, act, repeat."""

from dataclasses import dataclass

from subagents import calls, compaction, loop_detection
from subagents.agent import Assignment, GaveUp, Outcome
from subagents.messages import Reply
from subagents.model import Model, RequestRejected, WindowFull
from subagents.text_calls import with_repaired_calls

IDLE_REPLIES = 3

_GO_ON = "Go on by calling a tool. If the task is done, call finish."
_NO_CALLS_REASON = (
    f"The model replied {IDLE_REPLIES} times in a row without calling a tool. "
    'For a small model, set tool_choice = "required" under its [models] entry.'
)


@dataclass(frozen=True)
class LoopAgent:
    model: Model
    summariser: Model

    async def run(self, assignment: Assignment) -> Outcome:
        conversation, idle = assignment.conversation, 0
        await calls.resume(assignment)
        while idle < IDLE_REPLIES and not conversation.is_stuck:
            await assignment.between_turns()
            await conversation.add_user_message(_GO_ON if idle else "")
            try:
                reply = with_repaired_calls(await self._ask(assignment), conversation.prefix)
            except RequestRejected as rejection:
                return GaveUp(str(rejection))
            await conversation.add_reply(reply)
            assignment.live_output.clear()
            idle = 0 if reply.message.calls else idle + 1
            if reply.cut_off:
                await calls.refuse_cut_off(assignment)
            elif outcome := await calls.act(assignment):
                return outcome
        return GaveUp(loop_detection.REASON if conversation.is_stuck else _NO_CALLS_REASON)

    async def aclose(self) -> None:
        pass

    async def _ask(self, assignment: Assignment) -> Reply:
        conversation = assignment.conversation
        compactor = compaction.Compactor(conversation, assignment.hub.outputs, self.summariser)
        if compaction.is_due(conversation.tokens, self.model.window):
            await compactor.compact(self.model.window)
        while True:
            try:
                return await self.model.complete(conversation.request(), assignment.live_output)
            except WindowFull:
                if not await compactor.compact(window=None):
                    await conversation.end()
                    raise
