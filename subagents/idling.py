"""Decides what follows replies that call no tool. No I/O."""

from dataclasses import dataclass

from subagents.messages import Reply

MAX_IDLE_REPLIES = 3
MAX_CUT_THOUGHTS = 3

_GO_ON = "Go on by calling a tool. If the task is done, call finish."
_GO_ON_THINKING = "Your thinking hit the length limit. Decide on one next step, and call a tool."
_IDLE = (
    f"The model replied {MAX_IDLE_REPLIES} times in a row without calling a tool. "
    'For a small model, set tool_choice = "required" under its [models] entry.'
)
_ENDLESS_THOUGHT = (
    f"The model ran out of room while thinking, {MAX_CUT_THOUGHTS} times in a row. Under its "
    "[models] entry, lower reasoning_effort or raise max_tokens. Or serve a larger window."
)


@dataclass(frozen=True, slots=True)
class Idling:
    """The replies since the last call. A thought that was cut off is work, and is counted apart."""

    idle_replies: int = 0
    cut_thoughts: int = 0
    # What the model is told before its next reply.
    nudge: str = ""
    # A first thought that is cut off gets more room. Once it has had that, it must be shorter.
    must_think_briefly: bool = False

    def after(self, reply: Reply) -> "Idling":
        if reply.message.calls:
            return Idling()
        if reply.is_cut_off_thinking:
            return Idling(
                self.idle_replies, self.cut_thoughts + 1, _GO_ON_THINKING, reply.had_thinking_room
            )
        return Idling(self.idle_replies + 1, self.cut_thoughts, _GO_ON)

    @property
    def reason_to_stop(self) -> str | None:
        if self.cut_thoughts >= MAX_CUT_THOUGHTS:
            return _ENDLESS_THOUGHT
        return _IDLE if self.idle_replies >= MAX_IDLE_REPLIES else None
