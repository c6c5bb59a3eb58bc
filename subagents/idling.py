"""Decides what follows replies that call no tool. No I/O."""

from dataclasses import dataclass
from enum import Enum

from subagents.messages import Prefix, Reply
from subagents.repetition import is_looping
from subagents.text_calls import mentions_call, split_off_code

MAX_IDLE_REPLIES = 3
MAX_CUT_THOUGHTS = 3

_GO_ON_THINKING = "Your thinking hit the length limit. Decide on one next step, and call a tool."


class Miss(Enum):
    """Why a reply ran nothing: what is wrong with it, and what the model should do next."""

    LOOPED = (
        "repeated the same text until it was stopped",
        "Do not explain. Begin with the call.",
    )
    CUT_OFF = (
        "hit the length limit before it made a call",
        "Do not explain. Begin with the call.",
    )
    QUOTED = (
        "had its call inside backticks, where it is only a quotation",
        "It changed no file. Make its first call again, as a real tool call with no code fence.",
    )
    IN_PROSE = (
        "described a call in its text, and did not make it",
        "Make it a real tool call.",
    )
    IN_THOUGHT = (
        "had its call inside the reasoning, where calls are not run",
        "End your reasoning, and then make the call.",
    )
    # Ollama leaves out a call that it cannot parse, and reports no error.
    EMPTY = (
        "arrived empty, as happens when the server cannot parse a call",
        "Make one call, with a tool's exact name and valid JSON arguments.",
    )
    CODE = (
        "showed code, which changes no file and runs no command",
        # A model that is offered `finish` here takes its code for applied.
        "If it is not in the files yet, put it there with a tool call.",
    )
    TEXT = (
        "had only text",
        "Go on by calling a tool. If the task is done, call finish.",
    )

    def __init__(self, fault: str, advice: str) -> None:
        self.fault = fault
        self.advice = advice

    @classmethod
    def of(cls, reply: Reply, prefix: Prefix) -> "Miss":
        names = [tool["name"] for tool in prefix.tools]
        prose, code = split_off_code(reply.answer)
        if reply.cut_off:
            return cls.LOOPED if is_looping(reply.message.text) else cls.CUT_OFF
        if mentions_call(code, names):
            return cls.QUOTED
        if mentions_call(prose, names):
            return cls.IN_PROSE
        if not reply.answer:
            thought = reply.message.reasoning + reply.message.text
            return cls.IN_THOUGHT if mentions_call(thought, names) else cls.EMPTY
        return cls.CODE if "```" in code else cls.TEXT


@dataclass(frozen=True, slots=True)
class Idling:
    """The replies since the last call. A thought that was cut off is work, and is counted apart."""

    idle_replies: int = 0
    cut_thoughts: int = 0
    # What the model is told before its next reply.
    nudge: str = ""
    # A first thought that is cut off gets more room. Once it has had that, it must be shorter.
    must_think_briefly: bool = False
    reason_to_stop: str | None = None

    def after(self, reply: Reply, prefix: Prefix) -> "Idling":
        if reply.message.calls:
            return Idling()
        if reply.is_cut_off_thinking:
            count = self.cut_thoughts + 1
            reason = _endless_thought(reply) if count >= MAX_CUT_THOUGHTS else None
            is_brief = reply.had_thinking_room
            return Idling(self.idle_replies, count, _GO_ON_THINKING, is_brief, reason)
        miss, count = Miss.of(reply, prefix), self.idle_replies + 1
        nudge = f"Nothing was run: your reply {miss.fault}. {miss.advice}"
        reason = _idle(miss) if count >= MAX_IDLE_REPLIES else None
        return Idling(count, self.cut_thoughts, nudge, reason_to_stop=reason)


def _idle(last: Miss) -> str:
    fix = "Test its server with `fleet doctor`, or give the card another model."
    if last is Miss.CUT_OFF:
        fix = "Raise max_tokens under its [models] entry, or give the card another model."
    return (
        f"The model replied {MAX_IDLE_REPLIES} times in a row without calling a tool, although "
        f"fleet tried to force a call. Its last reply {last.fault}. {fix}"
    )


def _endless_thought(last: Reply) -> str:
    lower = "" if last.had_least_effort else "lower reasoning_effort or "
    return (
        f"The model ran out of room while thinking, {MAX_CUT_THOUGHTS} times in a row. Under its "
        f"[models] entry, {lower}raise max_tokens. Or serve a larger window."
    )
