"""An external agent that is a plain command. The command runs once for each prompt."""

import codecs
import re
from dataclasses import dataclass

from board.concurrency import uninterruptible, with_timeout
from board.messages import Message
from mcp_servers.processes import Process
from mcp_servers.text import without_terminal_codes
from subagents.agent import Assignment, Finished, GaveUp, Outcome
from subagents.external.prompting import next_prompt
from subagents.external.redacted_output import RedactedOutput
from subagents.external.spec import AgentFailure, ExternalAgentSpec, exit_failure
from subagents.messages import Reply

PLACEHOLDER = "{prompt}"

_MAX_ARGUMENT_BYTES = 120_000  # Linux takes 128 KiB
_KEPT_CHARS = 1_000_000
_SUMMARY_LINES = 5
_SUMMARY_CHARS = 600
_CONTROLS = re.compile(r"[\0-\x08\x0b-\x1f]")


@dataclass(frozen=True)
class CommandAgent:
    agent_spec: ExternalAgentSpec

    async def run(self, assignment: Assignment) -> Outcome:
        await assignment.between_turns()
        self.agent_spec.meter.check()
        text = (await next_prompt(assignment.conversation, remembers=False)).text
        printed: list[str] = []
        try:
            await self._run(assignment, text.replace("\0", ""), printed)
        except AgentFailure as failure:
            return GaveUp(assignment.hub.fit(f"{self.agent_spec.name} {failure}"))
        finally:
            output = await uninterruptible(self._record(assignment, printed))
        return Finished("\n".join(output.splitlines()[-_SUMMARY_LINES:])[-_SUMMARY_CHARS:].strip())

    async def aclose(self) -> None:
        pass

    async def _run(self, assignment: Assignment, text: str, printed: list[str]) -> None:
        assert assignment.spawn
        agent_spec, home = self.agent_spec, assignment.conversation.journal.home_name
        in_argument = any(PLACEHOLDER in word for word in agent_spec.argv)
        if in_argument and len(text.encode()) > _MAX_ARGUMENT_BYTES:
            raise AgentFailure(
                f"cannot be given so long a prompt as {PLACEHOLDER}. Shorten the card."
            )
        argv = [word.replace(PLACEHOLDER, text) for word in agent_spec.argv]
        async with agent_spec.start(assignment.spawn, argv, home) as process:
            await process.write(b"" if in_argument else text.encode())
            await process.finish_writing()
            await self._read_output(process, assignment, printed)
            if (code := await with_timeout(agent_spec.patience, process.wait())) != 0:
                raise agent_spec.timed_out() if code is None else await exit_failure(process)

    async def _read_output(
        self, process: Process, assignment: Assignment, printed: list[str]
    ) -> None:
        decoder, chars_left = codecs.getincrementaldecoder("utf-8")("replace"), _KEPT_CHARS
        live_output = RedactedOutput(assignment.live_output, assignment.hub.redactor)
        while data := await with_timeout(self.agent_spec.patience, process.read()):
            printed.append(decoder.decode(data))
            if (chars_left := chars_left - len(printed[-1])) > 0:
                live_output.add(printed[-1])
            else:
                printed[:] = ["".join(printed)[-_KEPT_CHARS:]]
        if data is None:
            raise self.agent_spec.timed_out()

    async def _record(self, assignment: Assignment, printed: list[str]) -> str:
        plain = _CONTROLS.sub("", without_terminal_codes("".join(printed)))
        output = assignment.hub.fit(plain.strip())
        await assignment.checkpoint()
        reply = Reply(Message("assistant", output, model=self.agent_spec.name))
        await assignment.conversation.record_external_reply(reply)
        assignment.live_output.clear()
        return output
