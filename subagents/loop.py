"""The built-in agent: ask the model, act, repeat."""

from dataclasses import dataclass, replace

from subagents import calls, compaction, loop_detection
from subagents.agent import Assignment, GaveUp, Outcome
from subagents.idling import Idling
from subagents.messages import Reply
from subagents.model import Model, RequestRejected, WindowFull
from subagents.text_calls import with_repaired_calls


@dataclass(frozen=True)
class LoopAgent:
    model: Model
    summariser: Model

    async def run(self, assignment: Assignment) -> Outcome:
        conversation, idling = assignment.conversation, Idling()
        await calls.resume(assignment)
        while not (idling.reason_to_stop or conversation.is_stuck):
            await assignment.between_turns()
            await conversation.add_user_message(idling.nudge)
            try:
                reply = await self._ask(assignment, idling)
            except RequestRejected as rejection:
                return GaveUp(str(rejection))
            reply = with_repaired_calls(reply, conversation.prefix)
            await conversation.add_reply(reply)
            assignment.live_output.clear()
            idling = idling.after(reply, conversation.prefix)
            if reply.cut_off:
                await calls.refuse_cut_off(assignment)
            elif outcome := await calls.act(assignment):
                return outcome
        return GaveUp(idling.reason_to_stop or loop_detection.REASON)

    async def aclose(self) -> None:
        pass

    async def _ask(self, assignment: Assignment, idling: Idling) -> Reply:
        conversation = assignment.conversation
        compactor = compaction.Compactor(conversation, assignment.hub.outputs, self.summariser)
        if compaction.is_due(conversation.tokens, self.model.window):
            await compactor.compact(self.model.window)
        while True:
            request = replace(
                conversation.request(assignment.hub.outputs),
                think_briefly=idling.must_think_briefly,
                idle_replies=idling.idle_replies,
            )
            try:
                return await self.model.complete(request, assignment.live_output)
            except WindowFull:
                if not await compactor.compact(window=None):
                    await conversation.end()
                    raise
