"""Streams an external agent's output with secrets redacted."""

import re
from dataclasses import dataclass

from mcp_servers.redaction import Redactor
from subagents.model import LiveOutput

_LAST_WORD = re.compile(r"(?<!\S)\S{0,4000}\Z")


@dataclass
class RedactedOutput:
    """A word is held back until it has ended, since a secret may come in pieces."""

    live_output: LiveOutput
    redactor: Redactor
    _held: str = ""

    def add(self, text: str) -> None:
        text = self._held + text
        self._held = unfinished[0] if (unfinished := _LAST_WORD.search(text)) else ""
        self.live_output.add(self.redactor.redact(text.removesuffix(self._held)))

    def replace(self, text: str) -> None:
        self.clear()
        self.add(text)

    def clear(self) -> None:
        self._held = ""
        self.live_output.clear()
